//go:build browser

package ui_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestJobsAreFilteredAndPagedInTheURL(t *testing.T) {
	u := start(t)
	u.call(http.MethodPut, "/v1/queues/held", "paused: true")
	u.call(http.MethodPost, "/v1/jobs:batchSubmit", "specs: ["+strings.Repeat("{queue: held, command: x, labels: {team: film}},", 51)+"]")
	u.submit("queue: held, command: x, name: Nightly Übung")
	u.open("/ui/jobs")
	u.tabTo("input[name=label]")
	u.press("team=film" + kb.Enter)
	u.await("location.search === '?label=team%3Dfilm' && document.querySelector('tbody tr').dataset.key === '51' && document.activeElement.name === 'label'")
	u.tabTo("a[href*='page=']")
	u.press(kb.Enter)
	u.await(listed + " === '1'")
	u.value("history.go(-2)")
	u.await("document.querySelector('tbody tr').dataset.key === '52' && document.querySelector('input[name=label]').value === ''")
	u.tabTo("input[name=name]")
	u.press("LY ü" + kb.Enter)
	u.await(listed + " === '52'")
	u.open("/ui/jobs?state=failed&state=killed")
	u.sees("main", "No job matches")
	u.sees("select[name=state] :checked", "Failed or killed")
}

func TestABadFilterGetsAMessageByItsField(t *testing.T) {
	u := start(t)
	u.submit("command: 'true'")
	u.open("/ui/jobs")
	u.tabTo("input[name=since]")
	u.press("24" + kb.Enter)
	u.sees(".field:has([name=since][aria-invalid]) .problem", "Must be a length of time")
	u.press("h" + kb.Enter) // The field has kept its text and the focus.
	u.await(listed + " === '1' && !document.querySelector('.problem')")
	for query, where := range map[string]string{"state=done": "#problem-state", "label==x": "#problem-label", "page=!": ".notice", "label=%00": "#problem-label"} {
		u.open("/ui/jobs?" + query)
		u.sees(where, "")
		u.sees("h1", "Jobs")
	}
	u.open("/ui/jobs/1?state=done&task=x&first=-1")
	u.sees(".notice", "No task has the state")
	u.sees(".notice", "This job has no task x.")
}

func TestComingBackToTheListFindsTheSamePlace(t *testing.T) {
	u := start(t)
	u.call(http.MethodPut, "/v1/queues/default", "paused: true")
	u.call(http.MethodPost, "/v1/jobs:batchSubmit", "specs: ["+strings.Repeat("{command: x},", 150)+"]")
	u.open("/ui/jobs")
	const first = "document.querySelector('tbody tr')?.dataset.key"
	for _, id := range []string{"100", "50"} {
		u.click(".pager a", "Older")
		u.await(first + " === " + quoted(id))
	}
	u.click(".pager a", "Newer")
	u.await(first + " === '100'")
	for _, comeBack := range []string{"history.back()", "document.querySelector('.top a[href^=\"/ui/jobs\"]').click()"} {
		u.value("scrollTo(0, 900)")
		u.click("a[href='/ui/jobs/80']", "")
		u.sees("h1", "Job 80")
		u.value(comeBack)
		u.await(first + " === '100' && scrollY === 900")
	}
}
