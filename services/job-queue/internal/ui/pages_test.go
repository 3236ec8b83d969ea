//go:build browser

package ui_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestOverviewAndQueuesFollowTheCluster(t *testing.T) {
	u := start(t)
	u.open("/")
	u.sees("main", "There are no jobs yet")
	u.sees("[aria-label=Framework]", strings.TrimPrefix(u.stack.Mesos, "http://"))
	u.call(http.MethodPut, "/v1/queues/film", "quota: {cpus: 2}")
	u.submit("queue: film, command: sleep 600, count: 5")
	u.sees("[aria-label=Backlog] figcaption", "Pending tasks3")
	u.sees("[aria-label='Use of the cluster'] figcaption", "CPUs50%")

	u.tabTo("a[href='/ui/queues']")
	u.press(kb.Enter)
	u.sees("h1", "Queues")
	u.sees("tr[data-key=film]", "50% · due 50%")
	u.sees("tr[data-key=film]", "2 of 2 cpus")
	u.tabTo("tr[data-key=film] a")
	u.call(http.MethodPut, "/v1/queues/film", "{quota: {cpus: 2}, priority: 1}")
	u.await("document.activeElement.matches('tr[data-key=film]:first-child a')") // the focus moves with its row
	u.open("/ui/jobs/1")
	u.sees("[aria-label='Why it waits']", "queue film is at its quota of 2 cpus")

	u.tabTo("#theme")
	u.press("d")
	u.open("/ui/api")
	u.sees(".entry summary", "/v1/jobs/{id}:kill")
	u.sees("#Job", "Who submitted it.")
	u.await("[...document.querySelectorAll('a[href^=\"#\"]')].every(a => document.getElementById(a.hash.slice(1)))")
	u.await("getComputedStyle(document.documentElement).colorScheme === 'dark'")
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'"></pre><script>document.title='run'</script>`
	u := start(t)
	u.submit(`name: TEXT, labels: {TEXT: "a&b=c"}, env: {SAID: TEXT}, command: TEXT`,
		markup+"\u202e", "<b>", markup, `printf '%s\n\033[31mred\033[0m\007\377é' "$SAID"`)
	u.open("/ui/jobs/1")
	u.sees("h1", markup+`\u202e`)
	u.sees(".log", markup+"\nred\\u0007\ufffdé")
	u.await("!document.querySelector('main img, main script')")
	u.tabTo("a.label")
	u.press(kb.Enter)
	u.sees("tr[data-key='1']", markup)
	u.await("document.querySelector('input[name=label]').value === '<b>=a&b=c' && !document.querySelector('main img, main script')")
	u.open("/ui/jobs/%3Cimg%20src=x%3E")
	u.sees(".notice", "<img src=x>")
}

func TestAnOddSpecIsShownForWhatItIs(t *testing.T) {
	u := start(t)
	u.submit(`name: TEXT, resources: {cpus: 0.001, memory: "64"}, args: [printf, TEXT, "it's", ""]`, " \u200b", `\033[?25l\033[2J%s plain%s`)
	u.submit("name: TEXT, command: TEXT", "Z"+strings.Repeat("\u0302", 30), "echo one\necho two")
	u.open("/ui/jobs")
	u.sees("a[href='/ui/jobs/1']", "Job 1")
	u.open("/ui/jobs/1")
	u.sees("[aria-label=Summary]", "0.001 cpus, 64MiB")
	u.sees(".command", `printf '\033[?25l\033[2J%s plain%s' 'it'\''s' ''`)
	u.await(`document.querySelector('.log')?.textContent === "it's plain"`)
	u.open("/ui/jobs/2")
	u.sees(".command", "echo one ↵ echo two")
	u.await("getComputedStyle(document.querySelector('h1')).overflowY === 'clip'") // or its accents would cover the header
}

func TestKillAndRetryByKeyboard(t *testing.T) {
	u := start(t)
	gate := filepath.Join(t.TempDir(), "gate")
	u.submit("count: 2, command: TEXT", fmt.Sprintf("[ -e %s ] || { echo waiting; sleep 600; }", gate))
	u.open("/ui/jobs")
	u.tabTo("a[href='/ui/jobs/1']")
	u.submit("name: later, command: 'true'")
	u.sees("tbody", "later")
	u.press(kb.Enter) // the new row has not moved the focus
	u.sees(".log", "waiting")

	u.tabTo("#kill")
	u.press(kb.Enter)
	u.sees("dialog", "Kill job 1?")
	u.press(kb.Escape)
	u.await("!document.querySelector('dialog') && document.activeElement.id === 'kill'")
	u.sees("#state", "Running")
	u.press(kb.Enter + kb.Tab + kb.Enter)
	u.sees("#state", "Killed")

	testkit.Must(0, os.WriteFile(gate, nil, 0o600))
	u.tabTo("#retry")
	u.press(kb.Enter + kb.Tab + kb.Enter)
	u.sees("#state", "Succeeded")
	u.await("document.querySelectorAll('.timeline a[data-key=\"0\"] g').length === 2")
	u.tabTo("a[aria-label='Log of attempt 1']")
	u.press(kb.Enter)
	u.sees(".log", "waiting")
}

func TestAMillionTasksCostAWindow(t *testing.T) {
	u := start(t)
	u.submit("count: 1000000, command: 'true'")
	u.open("/ui/jobs/1")
	u.sees(".grid .succeeded", "✓")
	u.tabTo("input[name=task]")
	u.press("999998" + kb.Enter)
	u.sees("[aria-label=Tasks]", "Tasks 999,800 to 999,999")
	u.tabTo(".grid > *")
	u.press(kb.ArrowRight + kb.Enter)
	u.sees("[aria-label=Attempts]", "Task 999,999")
	u.press(kb.Home + kb.ArrowDown + kb.ArrowUp)
	u.await("document.activeElement.ariaLabel === 'Task 999800: pending, 0 attempts'")
	u.call(http.MethodPost, "/v1/jobs/1:kill", "")
	u.await("document.activeElement.ariaLabel === 'Task 999800: killed, 0 attempts'")
	u.await("document.querySelectorAll('*').length < 1000")
	u.await("parseFloat(document.querySelector('.bar .succeeded').getAttribute('width')) > 0.9") // a few among a million show
	if surplus := u.value("Math.max(0, " + requests("/v1/") + " - 20 - 5 * performance.now() / 1000)"); surplus != "0" {
		t.Errorf("the page made %s requests more than five a second", surplus)
	}
}

func TestAPollCostsWhatThePageShows(t *testing.T) {
	u := start(t)
	u.submit("count: 30, resources: {cpus: 0.1}, retry: {limit: 3, backoff: 0.001s}, command: TEXT",
		`[ $TENDER_ATTEMPT = 4 ] && exec sleep 600; seq 2000 >&2; exit 1`)
	u.open("/ui/jobs/1")
	u.await(`document.querySelectorAll('.grid [aria-label$="running, 4 attempts"].retried').length === 30`)
	u.await("document.querySelectorAll('.timeline rect.running').length === 20") // each has a wait and a run

	u.open("/ui/jobs/1?task=12")
	u.sees("[aria-label=Attempts]", "exit code 12000")
	u.await(`document.querySelectorAll('.timeline g').length === 40 && document.querySelector('.timeline a').dataset.key === '10'`)
	u.await(requests("/why") + " > 3")
	// The tails come to 360 KiB, and those of the chosen task to 12.
	sizes := testkit.Must(chromedp.Run(u.tab, chromedp.Evaluate[[]int](
		"performance.getEntriesByType('resource').filter(r => r.name.includes('/tasks?')).map(r => r.decodedBodySize)")))
	if slices.Max(sizes) > 25_000 || slices.Max(sizes[3:]) > 10_000 {
		t.Errorf("the replies have %v bytes, want small ones, and after the first round only the states", sizes)
	}
}

func TestAnEndedJobsTasksAreReadOnce(t *testing.T) {
	u := start(t)
	u.submit("count: 3, command: TEXT", `[ $TENDER_TASK_INDEX != 1 ] || { printf 'reading\nno such table\n' >&2; exit 1; }`)
	u.open("/ui/jobs/1")
	u.sees("#state", "Failed")
	u.open("/ui/jobs/1")
	u.sees("[aria-label=Attempts]", "exit code 1no such table") // the failed task is chosen
	u.tabTo(".reason a")
	u.press(kb.Enter)
	u.sees(".log", "reading\nno such table")
	u.await(requests("/why") + " > 1 && " + requests("/tasks?") + " === 3") // for the grid, the timeline and the chosen task

	u.open("/ui/jobs/1?task=3")
	u.sees(".notice", "This job has no task 3.")
	u.open("/ui/jobs")
	u.sees("tbody code", "no such table") // a job with no name shows its command
}

func TestAPoolShowsItsWorkers(t *testing.T) {
	u := start(t)
	u.submit("pool: {workers: 5, lease: 600s}, resources: {ports: 1}, command: TEXT", "[ $TENDER_TASK_INDEX != 0 ] && sleep 600")
	u.open("/ui/jobs")
	u.sees("tbody", "Pool of 4 workers, 1 pending")
	u.open("/ui/jobs/1")
	u.sees("[aria-label=Summary]", "4 of 5 workersLease ends")
	u.sees("[aria-label=Workers] tbody tr:first-child", "1-1-1") // The first has crashed.
	u.await("document.querySelectorAll('[aria-label=Workers] tbody tr').length === 4 && !document.querySelector('.grid .failed')")
	u.sees("[aria-label=Attempts]", "port 3")
	u.await(offered + " === 'Hold…,Kill…'")
	u.tabTo("#kill")
	u.press(kb.Enter)
	u.sees("dialog", "A pool cannot be retried")
	u.press(kb.Tab + kb.Enter)
	u.sees("#state", "Killed")
}

func TestNothingIsWiderThanAPhone(t *testing.T) {
	u := start(t)
	long := strings.Repeat("w", 60)
	u.call(http.MethodPut, "/v1/queues/"+long, "quota: {cpus: 1, memory: 1GiB}")
	u.submit("queue: TEXT, name: TEXT, labels: {TEXT: TEXT}, count: 1000000, command: TEXT", long, long, long, long, "echo "+long+"; sleep 600")
	u.call(http.MethodPut, "/v1/schedules/"+long, "{cron: '@yearly', jobs: [{name: "+long+", command: "+long+"}]}")
	u.do(chromedp.EmulateViewport(390, 800))
	for path, last := range map[string]string{
		"": "td .gauge", "queues": "td .gauge", "jobs": "td .gauge", "jobs/1": ".log", "api": "#Job",
		"agents": "td .gauge", "usage": "td .gauge", "schedules": "td code", "schedules/" + long: "td code", "workflows/1": ".timeline",
	} {
		u.open("/ui/" + path)
		u.sees(last, "")
		u.value("document.querySelectorAll('details').forEach(d => d.open = true)")
		u.await("[document.documentElement, ...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)")
		u.await("[...document.querySelectorAll('.chart text')].every(e => e.getBoundingClientRect().height > 10)")
	}
}
