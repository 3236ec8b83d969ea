package jobqueue_test

import (
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/internal/yamlproto"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

func (r *replica) file(id string, whole bool) string {
	return testkit.Must(r.Jobs.GetJobFile(r.ctx, &tenderv1.GetJobFileRequest{Id: id, Workflow: whole})).GetText()
}

func (r *replica) submitFile(text string) []*tenderv1.Job {
	var specs []*tenderv1.JobSpec
	for _, document := range testkit.Must(yamlproto.Parse([]byte(text))) {
		specs = append(specs, &tenderv1.JobSpec{})
		testkit.Must(0, document.Unmarshal(specs[len(specs)-1]))
	}
	return testkit.Must(r.SubmitAll(r.ctx, specs...))
}

func TestAJobsFileSubmitsOneLikeIt(t *testing.T) {
	r := start(t)
	r.putQueue("name: film")
	upload := testkit.Must(r.UploadFiles(r.ctx, noise(t, 1))).GetId()
	for _, fields := range []string{
		"", "load: 0.5, count: 3", "pool: {workers: 0}", "pool: {total_cpus: 4, lease: 1h}, load: 2", "gang: true, count: 2, resources: {ports: 1, gpus: 0}",
		"matrix: {A: ['1', 'no', '']}, queue: film, priority: -3, at_most_once: true, kill_grace: 0s, start_at: '2020-01-01T00:00:00.5Z'",
		`inputs: [a, " b"], executor: {}, name: "# \e[0m\u202e", env: {A: "1", B: "", C: "x\n y\n", D: "null"}, labels: {"a: b": ""}`,
		"uris: [{url: /a.tgz, extract: false}], retry: {limit: -1, backoff: 0s, never_on: [2]}, unreachable_grace: 0s, timeout: 90m",
		"uploads: ['" + upload + "'], outputs: ['*.csv'], constraints: [{attribute: rack, in: ['01']}], preferences: [{attribute: a, like: 'b.*'}]",
		"container: {image: i, port_mappings: [{container_port: 80}]}", "secrets: [{env: A, reference: /a}]",
	} {
		old := r.job(r.submit(fields))
		again := r.submitFile(r.file(old.GetId(), false))[0]
		same(t, fields, []any{again.GetSpec(), again.GetId() == old.GetId()}, []any{old.GetSpec(), false})
	}
	same(t, "a plain job's file", r.file("1", false), "command: x\nresources:\n  cpus: 1\n  memory: 128MiB\n")
}

func TestAStepsFileNamesItsParentsByID(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: a, outputs: [x], idempotency_key: k", "name: b, after: [{job: a, outputs: true}], labels: {tender.schedule: s}")
	step := r.submitFile(r.file(ids[1], false))[0].GetSpec()
	same(t, "its parent", step.GetAfter(), []*tenderv1.Dependency{{Job: ids[0], Outputs: true, Directory: "a"}})
	same(t, "its labels", len(step.GetLabels()), 0)
	whole := r.submitFile(r.file(ids[1], true))
	same(t, "the new workflow", []string{whole[0].GetId(), whole[1].GetParents()[0], whole[1].GetSpec().GetAfter()[0].GetJob()}, []string{"4", "4", "a"})
}

func TestAJobsFileHoldsNoSecretAndNothingOfAnotherUsers(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	id := g.as("ada").submit("name: shown, env: {A: private}, secrets: [{env: TOKEN, value: hunter2}]")
	own, other := g.as("ada").file(id, false), g.as("bob").file(id, true)
	same(t, own, []bool{strings.Contains(own, "private"), strings.Contains(own, "hunter2"), strings.Contains(own, `--secret "TOKEN"`)}, []bool{true, false, true})
	same(t, other, []bool{strings.Contains(other, "shown"), strings.Contains(other, "private"), strings.Contains(other, "TOKEN")}, []bool{true, false, false})
}
