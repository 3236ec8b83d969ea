//go:build browser

package ui_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestARetriedJobsTimesLeaveOutTheGap(t *testing.T) {
	u := start(t)
	u.submit("command: TEXT", "[ $TENDER_ATTEMPT = 2 ]")
	u.open("/ui/jobs/1")
	u.sees("#state", "Failed")
	u.sql(`UPDATE jobs SET started_at = ended_at - interval '49h', ended_at = ended_at - interval '48h';
		UPDATE attempts SET assigned_at = ended_at - interval '49h', started_at = ended_at - interval '49h', ended_at = ended_at - interval '48h'`)
	u.call(http.MethodPost, "/v1/jobs/1:retry", "")
	u.sees("#state", "Succeeded")
	u.sees("[aria-label=Summary]", "Ran for1 h 0 minIdle before retries2 d 0 h")
	u.sees("[aria-label=Timeline]", "2 d 0 h idle left out")
	u.await("parseFloat(document.querySelector('.timeline rect.failed').getAttribute('width')) > 80")
}

func TestTheSpecShowsWhatIsSetToNothing(t *testing.T) {
	u := start(t)
	u.submit("command: x, pool: {workers: 0}, uris: [{url: /a.tgz, extract: false}], resources: {gpus: 0}, env: {A: ''}")
	u.open("/ui/jobs/1")
	for _, line := range []string{"workers: 0", "extract: false", "gpus: 0", `A: ""`} {
		u.sees("details pre", line)
	}
}

func TestAFailedArrayOpensAtAFailure(t *testing.T) {
	u := start(t)
	u.submit("count: 230, resources: {cpus: 0.2, memory: 1MiB}, command: TEXT", "[ $TENDER_TASK_INDEX != 222 ] || { echo broken; exit 1; }")
	u.open("/ui/jobs")
	u.sees("tbody .badge", "Failed")
	u.click("tbody a", "")
	u.sees(".log", "broken")
	u.click("[aria-label='Tasks shown'] a", "All")
	u.sees("[aria-label=Tasks]", "Tasks 0 to 199")
	u.value("history.go(-2)")
	u.sees("h1", "Jobs")
}

func TestAJobIsHeldAndReleased(t *testing.T) {
	u := start(t)
	u.submit("command: x, start_at: '2999-01-01T00:00:00Z'")
	u.open("/ui/jobs/1")
	for _, step := range [][2]string{{"Hold", "Held"}, {"Release", "Queued"}} {
		u.click("#hold", step[0])
		u.click("dialog .primary", step[0])
		u.sees("#state", step[1])
	}
}

func TestOutputsAreListedAndDownloaded(t *testing.T) {
	u := start(t)
	u.submit("outputs: [out], command: TEXT", `mkdir out; echo made > 'out/a #1?%é<b>.txt'`)
	u.open("/ui/jobs/1")
	u.sees("[aria-label=Outputs] tbody", "out/a #1?%é<b>.txt5 B")
	if got := u.download("[aria-label=Outputs] a[download]"); got != "made\n" {
		t.Errorf("the download is %q", got)
	}
}

func TestAMapShowsItsResultsAndSaysWhoseTheLogIs(t *testing.T) {
	u := start(t)
	u.submit("executor: {}, inputs: [a, b, c, d, e, f, g, h, i, j, fail, l], command: TEXT", `read x; [ $x != fail ] && echo "<got $x>"`)
	u.open("/ui/jobs/1?task=0")
	u.sees("#state", "Failed")
	u.sees("[aria-label=Results] tr[data-key='9']", "<got j>")
	u.sees("[aria-label='Log of the shared executor']", "This is not the task’s own output")
	u.click("[aria-label='Pages of results'] a", "Next")
	u.sees("[aria-label=Results] tr[data-key='10']", "Failed")
	u.sees("[aria-label=Results] tr[data-key='11']", "<got l>")
}

func TestAWorkflowOf600StepsFitsAPage(t *testing.T) {
	u := start(t)
	gate := filepath.Join(t.TempDir(), "gate")
	steps := []string{"{name: fetch, command: 'true'}", fmt.Sprintf("{name: slow, after: [fetch], command: 'until [ -e %s ]; do sleep 0.05; done; exit 1'}", gate)}
	for i := range 300 {
		steps = append(steps, fmt.Sprintf("{name: align-%d, after: [slow], command: x}, {name: sort-%[1]d, after: [align-%[1]d, fetch], command: x}", i))
	}
	u.call(http.MethodPost, "/v1/jobs:batchSubmit", "specs: ["+strings.Join(steps, ",")+"]")
	u.open("/ui/jobs/2")
	u.click("[aria-label=Summary] a", "Graph")
	u.sees(".graph a", "align…300 queued")
	u.await("document.querySelectorAll('.graph a').length === 4 && document.querySelectorAll('.edge').length === 3")
	u.await("[...document.querySelectorAll('[aria-label=\"Critical path\"] .name')].map(e => e.textContent).join() === 'fetch,slow'")
	testkit.Must(0, os.WriteFile(gate, nil, 0o600))
	u.sees(".timeline a:has(rect.failed):has(rect.critical)", "slow")
	u.tabTo(".graph a[aria-label^=sort]")
	u.press(kb.Enter)
	u.sees("[aria-label=Steps] tbody tr:nth-child(25)", "Skipped")

	chain := []string{"{name: s0, command: x, start_at: '2999-01-01T00:00:00Z'}"}
	for i := range 599 {
		chain = append(chain, fmt.Sprintf("{name: s%d, after: [s%d], command: x}", i+1, i))
	}
	u.call(http.MethodPost, "/v1/jobs:batchSubmit", "specs: ["+strings.Join(chain, ",")+"]")
	u.open("/ui/workflows/700")
	u.await("document.querySelectorAll('.graph a').length === 24")
}
