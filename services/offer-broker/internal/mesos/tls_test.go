package mesos

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/testkit"
	"github.com/tender-scheduler/tender/internal/trust"
	"github.com/tender-scheduler/tender/internal/trust/trusttest"
)

func TestARedirectNeverLeavesTLS(t *testing.T) {
	files := trusttest.New(t)
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a call came in plain text") }))
	defer plain.Close()
	standby := httptest.NewUnstartedServer(http.RedirectHandler(plain.URL, http.StatusTemporaryRedirect))
	standby.TLS = &tls.Config{Certificates: []tls.Certificate{testkit.Must(tls.LoadX509KeyPair(files.Cert, files.Key))}}
	standby.StartTLS()
	defer standby.Close()

	credentials := Credentials{Principal: "p", Secret: "s", TLS: trust.Client{Authority: testkit.Must(trust.LoadAuthority(testkit.Logger(t), files.CA))}}
	client := testkit.Must(NewClient(standby.Listener.Addr().String(), credentials))
	defer client.Close()
	if err := client.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), plain.Listener.Addr().String()+": tls:") {
		t.Errorf("got %v", err)
	}
	if _, err := NewClient(plain.URL, credentials); err == nil {
		t.Error("an http:// master was accepted with an authority")
	}
}
