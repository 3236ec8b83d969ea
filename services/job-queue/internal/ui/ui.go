// Package ui serves the web UI. It holds only files: the pages get all that they show
// from the public REST API.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tender-scheduler/tender"
	"github.com/tender-scheduler/tender/internal/platform/hostguard"
)

// policy lets a page use its own origin only, and makes the browser refuse text as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

var (
	//go:embed assets
	assets embed.FS
	//go:embed index.html
	index []byte
)

// WithPages serves /ui/ under the host names that REST answers to, and leaves the rest to next.
func WithPages(next http.Handler, hosts []string) http.Handler {
	pages := http.NewServeMux()
	for _, page := range []string{"{$}", "queues", "jobs", "jobs/{id}", "workflows/{id}", "schedules", "schedules/{name}", "agents", "usage", "api"} {
		pages.HandleFunc("GET /ui/"+page, func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html", index) })
	}
	pages.HandleFunc("GET /ui/openapi.json", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "openapi.json", []byte(tender.OpenAPI)) })
	pages.HandleFunc("GET /ui/assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		if content, err := assets.ReadFile("assets/" + r.PathValue("name")); err != nil {
			http.NotFound(w, r)
		} else {
			serveFile(w, r, r.PathValue("name"), content)
		}
	})

	mux := http.NewServeMux()
	mux.Handle("/", next)
	mux.Handle("GET /{$}", http.RedirectHandler("/ui/", http.StatusFound))
	mux.Handle("/ui/", hostguard.Wrap(pages, hosts...))
	return mux
}

// serveFile has the browser ask again each time, so that an upgrade shows at once.
func serveFile(w http.ResponseWriter, r *http.Request, name string, content []byte) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// WithSparkRoot sends a browser that opens the Spark listener to the list of drivers, on
// the same host and the public listener's port.
func WithSparkRoot(dispatcher http.Handler, public net.Addr) http.Handler {
	_, port, _ := net.SplitHostPort(public.String())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != "/" || !strings.Contains(r.Header.Get("Accept"), "text/html") {
			dispatcher.ServeHTTP(w, r)
			return
		}
		host := net.JoinHostPort((&url.URL{Host: r.Host}).Hostname(), port)
		http.Redirect(w, r, "//"+host+"/ui/jobs?label=tender.spark", http.StatusFound)
	})
}
