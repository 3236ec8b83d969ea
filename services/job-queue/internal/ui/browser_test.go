//go:build browser

package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/jackc/pgx/v5"

	"github.com/tender-scheduler/tender/internal/lineexec"
	"github.com/tender-scheduler/tender/internal/local/localcluster"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/local/localstack"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/internal/wrapper"

	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

// Agents fetch the job-queue's own program, which is this one, as their wrapper and their executor.
func TestMain(m *testing.M) {
	wrapper.RunIfAsked()
	if filepath.Base(os.Args[0]) == lineexec.Name {
		lineexec.Main(os.Args[1:])
	}
	os.Exit(dbtest.Main(m))
}

// user has a browser, and a whole Tender of their own. A script's error, or a breach of
// the page's policy, fails the test.
type user struct {
	t        *testing.T
	tab      context.Context
	stack    *localstack.Stack
	origin   string
	database string
}

const (
	// adminToken goes with the test's own calls.
	adminToken = "the-token-of-the-admin"
	userToken  = "the-token-of-the-user"
)

func start(t *testing.T) *user {
	t.Helper()
	return startWith(t, jobqueue.Config{})
}

func startWith(t *testing.T, queue jobqueue.Config) *user {
	t.Helper()
	t.Parallel()
	return startStack(t, localstack.Config{JobQueue: queue, Cluster: localcluster.Config{Agents: agents(1)}})
}

func agents(n int) []localcluster.Agent {
	return slices.Repeat([]localcluster.Agent{testkit.Must(localcluster.ParseAgent("cpus:4;mem:4096"))}, n)
}

func startStack(t *testing.T, cfg localstack.Config) *user {
	t.Helper()
	cfg.Dir, cfg.Logger, cfg.JobQueue.Database = t.TempDir(), testkit.Logger(t), dbtest.New(t)
	stack := testkit.Must(localstack.Start(t.Context(), cfg))
	t.Cleanup(func() {
		if err := stack.Stop(); err != nil {
			t.Error(err)
		}
	})
	chromium, closeChromium := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	tab, closeTab := chromedp.NewContext(chromium)
	var reading sync.WaitGroup
	t.Cleanup(func() { closeTab(); closeChromium(); reading.Wait() })
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("cannot start Chromium: %v", err)
	}
	console := chromedp.Console(tab)
	reading.Go(func() {
		for message, err := range console {
			if err == nil && !strings.Contains(message.Text, "Failed to load resource") {
				t.Errorf("the browser says: %s", message.Text)
			}
		}
	})
	return &user{t: t, tab: tab, stack: stack, database: cfg.JobQueue.Database, origin: "http://" + stack.Address}
}

// startWithUsers has the browser sign in as ada, whose rights grant sets.
func startWithUsers(t *testing.T, rateLimit int) (u *user, grant func(rights string)) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "access.yaml")
	grant = func(rights string) {
		users := fmt.Sprintf("users:\n- {name: root, role: admin, tokens: [%s]}\n", adminToken)
		if rights != "" {
			users += fmt.Sprintf("- {name: ada, tokens: [%s], %s}\n", userToken, rights)
		}
		testkit.Must(0, os.WriteFile(file+".new", []byte(users), 0o600))
		testkit.Must(0, os.Rename(file+".new", file))
	}
	grant("role: submitter, queues: [default]")
	u = startWith(t, jobqueue.Config{Access: jobqueue.AccessConfig{File: file, RateLimit: rateLimit}})
	u.origin = "http://anyone:" + userToken + "@" + u.stack.Address
	return u, grant
}

// behindProxy has the browser's requests pass through serve.
func (u *user) behindProxy(serve func(w http.ResponseWriter, r *http.Request, tender http.Handler)) {
	tender := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse("http://" + u.stack.Address)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, tender) }))
	u.t.Cleanup(func() { proxy.CloseClientConnections(); proxy.Close() })
	u.origin = proxy.URL
}

func (u *user) call(method, path, body string) {
	u.t.Helper()
	u.callAs(adminToken, method, path, body)
}

func (u *user) callAs(token, method, path, body string) {
	u.t.Helper()
	request := testkit.Must(http.NewRequestWithContext(u.t.Context(), method, testkit.Must(testkit.Must(url.Parse(u.stack.UI)).Parse(path)).String(), strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		u.t.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		u.t.Fatalf("%s %s: %s", method, path, testkit.Must(io.ReadAll(reply.Body)))
	}
}

func (u *user) submit(format string, texts ...string) {
	u.t.Helper()
	for _, text := range texts {
		format = strings.Replace(format, "TEXT", quoted(text), 1)
	}
	u.call(http.MethodPost, "/v1/jobs", "{"+format+"}")
}

func quoted(text string) string { return string(testkit.Must(json.Marshal(text))) }

func (u *user) do(actions ...chromedp.Action[chromedp.Void]) {
	u.t.Helper()
	if err := chromedp.Do(u.tab, actions...); err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) open(path string) {
	u.t.Helper()
	u.do(chromedp.Navigate(u.origin + path))
}

func (u *user) press(keys string) {
	u.t.Helper()
	u.do(chromedp.KeyEvent(keys))
}

func (u *user) value(script string) string {
	u.t.Helper()
	text, err := chromedp.Run(u.tab, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		u.t.Fatalf("%s: %v", script, err)
	}
	return text
}

func (u *user) await(condition string) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error {
		if u.value(condition) != "true" {
			return fmt.Errorf("not %s, on this page:\n%.3000s", condition, u.value("document.body.innerText"))
		}
		return nil
	})
}

// sees waits until an element has a text.
func (u *user) sees(selector, text string) {
	u.t.Helper()
	u.await(fmt.Sprintf("[...document.querySelectorAll(%s)].some(e => e.textContent.includes(%s))", quoted(selector), quoted(text)))
}

// click waits for an element with a text, and clicks it.
func (u *user) click(selector, text string) {
	u.t.Helper()
	u.await(fmt.Sprintf("[...document.querySelectorAll(%s)].find(e => e.textContent.includes(%s) && !e.ariaDisabled)?.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true})) !== undefined",
		quoted(selector), quoted(text)))
}

// download gives what a link leads to, as the page's user.
func (u *user) download(selector string) string {
	u.t.Helper()
	u.sees(selector, "")
	u.value("window.got = undefined, fetch(new URL(document.querySelector(" + quoted(selector) + ").getAttribute('href'), location.origin)).then(r => r.text()).then(text => window.got = text)")
	u.await("window.got !== undefined")
	return u.value("window.got")
}

func (u *user) sql(statement string) {
	u.t.Helper()
	conn := testkit.Must(pgx.Connect(u.t.Context(), dbtest.ByHand(u.database)))
	defer conn.Close(u.t.Context())
	testkit.Must(conn.Exec(u.t.Context(), statement))
}

// requests is a script that counts the page's requests whose URL has a text.
func requests(text string) string {
	return "performance.getEntriesByType('resource').filter(r => r.name.includes(" + quoted(text) + ")).length"
}

// tabTo presses Tab until an element has the focus, and checks that this shows.
func (u *user) tabTo(selector string) {
	u.t.Helper()
	u.sees(selector, "")
	for presses := 0; u.value("document.activeElement.matches("+quoted(selector)+")") != "true"; presses++ {
		if presses == 100 {
			u.t.Fatalf("Tab does not reach %s", selector)
		}
		u.press("\t")
	}
	u.await("getComputedStyle(document.activeElement).outlineStyle === 'solid'")
}
