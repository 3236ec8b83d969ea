package ui_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/services/job-queue/internal/ui"
)

var teapot = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })

func get(handler http.Handler, url string, header http.Header) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	request.Header = header
	handler.ServeHTTP(reply, request)
	return reply
}

func TestRoutes(t *testing.T) {
	pages := ui.WithPages(teapot, []string{"tender.example"})
	for url, want := range map[string]struct {
		status       int
		header, text string
	}{
		"localhost/":                      {http.StatusFound, "Location", "/ui/"},
		"localhost/ui/jobs/7":             {http.StatusOK, "Content-Security-Policy", "default-src 'none'"},
		"tender.example/ui/":              {http.StatusOK, "Content-Type", "text/html"},
		"localhost/ui/assets/main.js":     {http.StatusOK, "Content-Type", "javascript"},
		"localhost/ui/openapi.json":       {http.StatusOK, "Content-Type", "application/json"},
		"localhost/ui/assets/..%2Fui.go":  {status: http.StatusNotFound},
		"localhost/ui/nothing":            {status: http.StatusNotFound},
		"other.example/ui/assets/main.js": {status: http.StatusForbidden},
		"localhost/v1/jobs":               {status: http.StatusTeapot},
	} {
		if reply := get(pages, "http://"+url, nil); reply.Code != want.status || !strings.Contains(reply.Header().Get(want.header), want.text) {
			t.Errorf("%s: got %d and %v, want %v", url, reply.Code, reply.Header(), want)
		}
	}
}

func TestAnUnchangedFileIsNotSentAgain(t *testing.T) {
	pages := ui.WithPages(teapot, nil)
	known := http.Header{"If-None-Match": {get(pages, "http://localhost/ui/assets/main.js", nil).Header().Get("ETag")}}
	for name, want := range map[string]int{"main.js": http.StatusNotModified, "job.js": http.StatusOK} {
		if got := get(pages, "http://localhost/ui/assets/"+name, known).Code; got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}

func TestOnlyBrowsersLeaveTheSparkRoot(t *testing.T) {
	spark := ui.WithSparkRoot(teapot, &net.TCPAddr{Port: 7070})
	browser := http.Header{"Accept": {"text/html,*/*"}}
	if got := get(spark, "http://[::1]:7077/", browser).Header().Get("Location"); got != "//[::1]:7070/ui/jobs?label=tender.spark" {
		t.Errorf("a browser is sent to %q", got)
	}
	if get(spark, "http://localhost/", nil).Code != http.StatusTeapot || get(spark, "http://localhost/v1/submissions/status/x", browser).Code != http.StatusTeapot {
		t.Error("a call did not reach the dispatcher")
	}
}
