package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// graphTasks is the count of each job of a graph.
const graphTasks = 2

// submitGraph submits a random workflow. A task first looks for its parents' outputs. It notes its start
// and its end in a second ledger, in which checkGraphs looks for the order.
func (c *chaos) submitGraph(random *rand.Rand) {
	var specs []*tenderv1.JobSpec
	for i := range 3 {
		var after []string
		check := "true"
		for parent := range i {
			if random.IntN(3) > 0 {
				perTask := random.IntN(2) == 0
				after = append(after, fmt.Sprintf("{job: j%d, outputs: true, per_task: %t}", parent, perTask))
				check += fmt.Sprintf(" && test -s inputs/j%d/$TENDER_TASK_INDEX/out", parent)
			}
		}
		note := "echo %s $TENDER_JOB_ID $TENDER_TASK_INDEX >> " + c.ledger + ".order"
		command := strings.Join([]string{c.record(), fmt.Sprintf(note, "start"), check, "echo done > out", fmt.Sprintf(note, "end")}, " && ")
		specs = append(specs, spec(fmt.Sprintf(`name: j%d, count: %d, command: %q, outputs: [out], unreachable_grace: 300ms, after: [%s]`,
			i, graphTasks, command, strings.Join(after, ", "))))
	}
	jobs := testkit.Must(c.SubmitAll(c.ctx, specs...))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = append(c.jobs, jobs...)
}

// checkGraphs finds a child that started early. checkLedger finds one that ran twice, or never.
func (c *chaos) checkGraphs() {
	first := map[string]int{}
	for i, line := range slices.Backward(strings.Split(string(testkit.Must(os.ReadFile(c.ledger+".order"))), "\n")) {
		first[line] = i + 1
	}
	var checked int
	for _, job := range c.jobs {
		for entry, d := range job.GetSpec().GetAfter() {
			parent := c.job(job.GetId()).GetParents()[entry]
			for index := range graphTasks {
				for awaited := range graphTasks {
					start, end := first[fmt.Sprint("start ", job.GetId(), " ", index)], first[fmt.Sprint("end ", parent, " ", awaited)]
					if checked++; (!d.GetPerTask() || awaited == index) && (end == 0 || start < end) {
						c.t.Errorf("task %d of job %s did not start after task %d of job %s had ended", index, job.GetId(), awaited, parent)
					}
				}
			}
		}
	}
	same(c.t, "any dependency was checked", checked > 0, true)
}
