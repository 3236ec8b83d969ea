package jobqueue_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// follower keeps a copy of the demand, as the launcher does.
type follower struct {
	*replica
	cursor *controlv1.DemandCursor
	lines  map[int64]*controlv1.Line
}

// catchUp returns how many lines it was told of, and whether those were all.
func (f *follower) catchUp() (told int, all bool) {
	for more := true; more; {
		page := testkit.Must(f.control.GetDemand(f.ctx, &controlv1.GetDemandRequest{Depth: 3, Cursor: f.cursor}))
		if page.GetReplacesAll() {
			f.lines, all = map[int64]*controlv1.Line{}, true
		}
		for _, line := range page.GetLines() {
			f.lines[line.GetId()] = line
		}
		for _, id := range page.GetEmptyLines() {
			delete(f.lines, id)
		}
		f.cursor, more, told = page.GetCursor(), page.GetMore(), told+len(page.GetLines())+len(page.GetEmptyLines())
	}
	return told, all
}

func (f *follower) check(when string) {
	f.t.Helper()
	anew := follower{replica: f.replica}
	anew.catchUp()
	same(f.t, "the lines "+when, f.lines, anew.lines)
}

func TestTheChangesOfTheDemandKeepACopyTrue(t *testing.T) {
	f, random := follower{replica: start(t)}, rand.New(rand.NewPCG(1, 2))
	kinds := []string{"", "max_parallel: 2", "constraints: [{attribute: rack, max_per: 2}]", "gang: true", "after: [{job: '%s'}]", "after: [{job: '%s', per_task: true}]"}
	jobs, open := []string{f.submit("count: 3")}, []string{}
	for step := range 300 {
		id := jobs[len(jobs)-1-random.IntN(min(len(jobs), 6))]
		switch random.IntN(12) {
		case 0, 1:
			jobs = append(jobs, f.submit("count: 3, retry: {limit: 1, backoff: 0s}, "+strings.Replace(kinds[random.IntN(len(kinds))], "%s", id, 1)))
		case 2, 3, 4, 5:
			open = append(open, f.assign(id, 1+random.IntN(3))...)
		case 6, 7, 8:
			for range min(len(open), 2) {
				f.report([]func(string) *controlv1.Status{finished, exited}[random.IntN(2)](open[0]))
				open = open[1:]
			}
		case 9:
			_, _ = f.setPriority(id, random.Int32N(3)) // It may have ended.
		case 10:
			_, _ = f.Jobs.KillJob(f.ctx, &tenderv1.KillJobRequest{Id: id})
		case 11:
			_, _ = f.Jobs.RetryJob(f.ctx, &tenderv1.RetryJobRequest{Id: id, Killed: true})
		}
		if _, all := f.catchUp(); all != (step == 0) {
			t.Fatalf("at step %d, all lines were listed: %v", step, all)
		}
		f.check(fmt.Sprint("at step ", step))
	}
}

func TestInvariant9AReaderIsToldOnlyOfTheLinesThatChanged(t *testing.T) {
	const lines = 3000 // more than a page
	f := follower{replica: start(t)}
	f.catchUp()
	for first := 0; first < lines; first += 100 {
		var specs []string
		for i := range 100 {
			specs = append(specs, fmt.Sprintf("resources: {memory: %dMiB}", 200+first+i))
		}
		testkit.Must(f.batch(specs...))
	}
	expect := func(after string, wantTold int, wantAll bool) {
		t.Helper()
		told, all := f.catchUp()
		same(t, "told, and of all, after "+after, fmt.Sprint(told, all), fmt.Sprint(wantTold, wantAll))
	}
	expect("the submissions", lines, false)

	first := testkit.Must(f.control.GetDemand(f.ctx, &controlv1.GetDemandRequest{Depth: 3}))
	testkit.Must(f.setPriority(fmt.Sprint(first.GetLines()[0].GetJobs()[0].GetJobId()), 1))
	second := testkit.Must(f.control.GetDemand(f.ctx, &controlv1.GetDemandRequest{Depth: 3, Cursor: first.GetCursor()}))
	same(t, "the lines of two pages, with one that changed in between", len(first.GetLines())+len(second.GetLines()), lines+1)
	same(t, "a third page", second.GetMore(), false)

	expect("a new priority", 1, false)
	expect("nothing", 0, false)
	for job := range 40 {
		f.kill(fmt.Sprint(1 + job))
	}
	expect("kills", 40, false)
	f.check("after the kills")

	for name, sql := range map[string]string{
		"more changes than are kept": "UPDATE demand_version SET version = version + 2000",
		"a restore from a backup":    "UPDATE demand_version SET version = version - 1",
		"a change of a queue":        "UPDATE queues SET weight = 2",
	} {
		testkit.Must(f.connect().Exec(f.ctx, sql))
		expect(name, lines-40, true)
	}
}
