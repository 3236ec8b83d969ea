package jobqueue_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func TestRecentUseOutlastsTheViewAndShowsBesideWhatIsDue(t *testing.T) {
	r := start(t)
	r.subscribe()
	r.putQueue("name: film, weight: 3, fair_users: true")
	r.submit("")
	id := r.submit("queue: film")
	use := &controlv1.RecentUse{At: timestamppb.Now(), Accounts: []*controlv1.AccountUse{
		{Queue: "film", Recent: 0.5, Held: 1}, {Queue: "film", Owner: "anonymous", Recent: 0.25},
	}}
	r.putView(&controlv1.View{Agents: []*controlv1.AgentView{busy("a")}, RecentUse: use})
	why := testkit.Must(r.Jobs.ExplainJob(r.ctx, &tenderv1.ExplainJobRequest{Id: id}))
	same(t, "shares", []*tenderv1.Share{why.GetQueueShare(), why.GetOwnerShare()}, []*tenderv1.Share{{Held: 1, Recent: 0.5, Due: 0.75}, {Recent: 0.25}})

	testkit.Must(r.connect().Exec(r.ctx, "TRUNCATE cluster_view")) // as a crash does to an unlogged table
	same(t, "recent use", testkit.Must(r.control.GetRecentUse(r.ctx, &controlv1.GetRecentUseRequest{})).GetRecentUse(), use)
}

func TestEachOwnerHasALine(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	for _, user := range []string{"ada", "bob", "ada"} {
		g.as(user).submit("")
	}
	same(t, "lines", g.lines(9), []string{"1×1 3×1", "2×1"})
}

func TestAStartIsEstimatedOnlyFromPastRunTimes(t *testing.T) {
	r := start(t)
	r.subscribe()
	only := busy("a")
	only.Agent.Id = "S0"
	r.see(only)
	const whole = "resources: {cpus: 8}"
	past, open, ahead, id := r.submit(whole), r.submit(whole), r.submit(whole), r.submit(whole)
	estimate := func(id string) *timestamppb.Timestamp {
		return testkit.Must(r.Jobs.ExplainJob(r.ctx, &tenderv1.ExplainJobRequest{Id: id, Estimate: true})).GetEstimatedStart()
	}
	first := r.assign(past, 1)[0]
	r.report(running(first))
	same(t, "with no basis", estimate(id), nil)

	r.report(finished(first))
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE attempts SET assigned_at = ended_at - '1h'::interval, started_at = ended_at - '1h'::interval"))
	r.assign(open, 1)
	began := r.tasks(open, 0)[0].GetAttempts()[0].GetAssignedAt().AsTime()
	for job, want := range map[string]time.Duration{ahead: time.Hour, id: 2 * time.Hour} {
		same(t, "the wait of job "+job, estimate(job).AsTime().Sub(began).Round(10*time.Minute), want)
	}
}
