//go:build browser

package ui_test

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// Scripts that give the buttons beside a job's name, and the ids in a list of jobs.
const (
	offered = "[...document.querySelectorAll('.heading button')].map(b => b.textContent).join()"
	listed  = "[...document.querySelectorAll('tbody tr')].map(r => r.dataset.key).join()"
)

func TestUsersAreOfferedOnlyWhatTheyMayDo(t *testing.T) {
	u, grant := startWithUsers(t, 0)
	u.submit("command: echo private; sleep 600")
	u.callAs(userToken, http.MethodPost, "/v1/jobs", "command: echo mine; sleep 600")
	u.open("/ui/jobs")
	u.sees("#caller", "adasubmitter")
	u.tabTo(".choices a[href*=owner]")
	u.press(kb.Enter)
	u.await(listed + " === '2' && document.querySelector('input[name=owner]').value === 'ada'")
	u.tabTo("input[name=owner]")
	u.press("root" + kb.Enter)
	u.await(listed + " === '1'")

	u.open("/ui/jobs/1")
	u.sees("[aria-label=Log]", "Only the job’s owner and admins read its logs")
	u.sees("details .notice", "This is an outline")
	u.await(offered + " === '' && !document.body.textContent.includes('private')")
	grant("role: admin")
	u.sees(".log", "private")
	u.await(offered + " === 'Hold…,Retry…,Kill…'")

	u.open("/ui/jobs/2")
	for _, step := range []struct{ role, queues, buttons string }{
		{"viewer", "", "Kill…"},
		{"submitter", "default", "Hold…,Retry…,Kill…"},
		{"submitter", "film", "Kill…"},
		{"operator", "default", "Hold…,Retry…,Kill…"},
		{"submitter", "'*'", "Hold…,Retry…,Kill…"},
	} {
		grant("role: " + step.role + ", queues: [" + step.queues + "]")
		u.sees("#caller", step.role)
		u.await(offered + " === " + quoted(step.buttons))
	}
}

func TestARefusedRetrySaysWhy(t *testing.T) {
	u, grant := startWithUsers(t, 0)
	grant("role: admin")
	u.open("/ui/jobs")
	u.sees("#caller", "admin")
	u.call(http.MethodPut, "/v1/queues/default", "paused: true")
	u.callAs(userToken, http.MethodPost, "/v1/jobs", "{command: x, user: postgres}")
	u.call(http.MethodPost, "/v1/jobs/1:kill", "")
	grant("role: submitter, queues: [default]")
	u.open("/ui/jobs/1")
	u.sees("#caller", "submitter")
	u.tabTo("#retry")
	u.press(kb.Enter + kb.Tab + kb.Enter)
	u.sees("dialog [role=alert]", "only an admin may choose the Unix user")
	u.sees("dialog h2", "Cannot retry job 1")
	u.await("!document.querySelector('dialog').textContent.includes('This runs') && document.querySelectorAll('dialog button').length === 1")
	u.press(kb.Enter)
	u.await("!document.querySelector('dialog') && document.activeElement.id === 'retry'")
}

func TestARevokedTokenSignsItsUserOut(t *testing.T) {
	u, grant := startWithUsers(t, 0)
	// This gives the token, and dismisses the question for another, which a headless browser leaves open.
	u.behindProxy(func(w http.ResponseWriter, r *http.Request, tender http.Handler) {
		r.SetBasicAuth("anyone", userToken)
		reply := httptest.NewRecorder()
		tender.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		w.Header().Del("WWW-Authenticate")
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
	u.open("/ui/jobs")
	u.sees("#caller", "ada")
	grant("")
	u.sees("h1", "You are signed out")
	u.sees("main button", "Sign in")
	u.await("!document.querySelector('#caller *')")
}

func TestAPageLoadsUnderTheLowestRateLimit(t *testing.T) {
	u, _ := startWithUsers(t, 1)
	u.callAs(userToken, http.MethodPost, "/v1/jobs", "command: echo through; sleep 600")
	u.open("/ui/")
	u.tabTo("a[href='/ui/jobs/1']")
	u.press(kb.Enter)
	u.sees(".log", "through")
}

func TestAPageOutlastsAnOutage(t *testing.T) {
	u := start(t)
	var away atomic.Bool
	u.behindProxy(func(w http.ResponseWriter, r *http.Request, tender http.Handler) {
		if away.Load() {
			w.WriteHeader(http.StatusBadGateway)
			_, _ = io.WriteString(w, "<html>Bad Gateway</html>")
		} else {
			tender.ServeHTTP(w, r)
		}
	})
	u.submit("command: sleep 600")
	u.open("/ui/jobs/1")
	u.sees("#state", "Running")
	away.Store(true)
	u.sees("#trouble", "The server answers HTTP 502. What you see may be out of date.")
	u.sees("#state", "Running")
	u.tabTo("#kill")
	u.press(kb.Enter + kb.Tab + kb.Enter)
	u.sees("dialog .notice", "HTTP 502")
	away.Store(false)
	u.press(kb.Enter)
	u.sees("#state", "Killed")
	u.await("!document.querySelector('#trouble *')")

	away.Store(true)
	u.tabTo("a[href='/ui/queues']")
	u.press(kb.Enter)
	u.sees("#trouble", "HTTP 502. Trying again…")
	away.Store(false)
	u.sees("h1", "Queues")
}

func TestSilenceHoldsUpOnlyWhatItMust(t *testing.T) {
	u := start(t)
	var serverSilent atomic.Bool
	u.behindProxy(func(w http.ResponseWriter, r *http.Request, tender http.Handler) {
		if serverSilent.Load() || strings.HasSuffix(r.URL.Path, "/log") {
			<-r.Context().Done()
		} else {
			tender.ServeHTTP(w, r)
		}
	})
	u.submit("count: 8, resources: {cpus: 0.1}, command: sleep 600")
	u.open("/ui/jobs/1")
	u.sees("[aria-label='Tasks shown']", "Running 8")
	u.tabTo(".grid > *")
	u.press(kb.Home)
	for _, index := range "1234567" { // more reads than a browser has connections
		u.press(kb.ArrowRight + kb.Enter)
		u.sees("[aria-label=Log]", "Task "+string(index))
	}
	u.sees("[aria-label=Log]", "Waiting for the agent…")
	serverSilent.Store(true)
	u.sees("#trouble", "Waiting for the server. What you see may be out of date.")
}

func TestTheBrowserAsksForATokenUntilItGetsOne(t *testing.T) {
	u, _ := startWithUsers(t, 0)
	u.callAs(userToken, http.MethodPost, "/v1/jobs", "command: echo mine")
	u.origin = "http://" + u.stack.Address
	// These stand in for the user at the browser's own dialog.
	tab, stop := context.WithCancel(u.tab)
	requests, questions := chromedp.Events(tab, fetch.RequestPaused), chromedp.Events(tab, fetch.AuthRequired)
	var asked atomic.Int32
	var answering sync.WaitGroup
	defer func() { stop(); answering.Wait() }()
	answering.Go(func() {
		for request, err := range requests {
			if err != nil {
				return
			}
			_, _ = chromedp.Call(tab, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: request.RequestID}) // The page may have dropped it.
		}
	})
	answering.Go(func() {
		for question, err := range questions {
			if err != nil {
				return
			}
			answer := &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseProvideCredentials, Password: userToken}
			if asked.Add(1) == 1 {
				answer.Password = "mistyped"
			}
			_, _ = chromedp.Call(tab, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: question.RequestID, AuthChallengeResponse: answer}) // The page shows whether it worked.
		}
	})
	testkit.Must(chromedp.Call(tab, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)}))
	u.open("/ui/jobs/1")
	u.sees("#caller", "ada")
	u.sees(".log", "mine")
	if got := u.download("a[download]"); got != "mine\n" || asked.Load() != 2 {
		t.Errorf("the download is %q, after %d questions; want the log, after two", got, asked.Load())
	}
}

func TestASlowKillOffersNoCancel(t *testing.T) {
	u := start(t)
	answer := make(chan struct{})
	u.behindProxy(func(w http.ResponseWriter, r *http.Request, tender http.Handler) {
		if r.Method != http.MethodPost {
			tender.ServeHTTP(w, r)
			return
		}
		select {
		case <-answer:
			w.WriteHeader(http.StatusBadGateway)
		case <-r.Context().Done():
		}
	})
	u.submit("command: sleep 600")
	u.open("/ui/jobs/1")
	u.click("#kill", "")
	u.sees("dialog button", "Cancel")
	u.click("dialog .primary", "Kill")
	u.sees("dialog", "closing this does not take it back")
	u.await("!document.querySelector('dialog').textContent.includes('Cancel')")
	u.click("dialog button", "Close")
	u.await("!document.querySelector('dialog')")
	close(answer)
	u.sees("dialog[open]", "HTTP 502")
}
