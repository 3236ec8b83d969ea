package access

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

const (
	adasToken = "hush-hush-hush-hush-hush"
	adasFile  = "users:\n\n- name: ada\n  role: Admin\n  tokens: [" + adasToken + "]\n"
)

func runAuthorizer(t *testing.T, file string, settings Settings, log *slog.Logger) *Authorizer {
	t.Helper()
	settings.File = filepath.Join(t.TempDir(), "access.yaml")
	testkit.Must(0, os.WriteFile(settings.File, []byte(file), 0o600))
	g := testkit.Must(NewAuthorizer(settings, log, prometheus.NewRegistry()))
	testkit.Background(t, func(ctx context.Context) error { g.Run(ctx); return nil })
	return g
}

// who is the token's caller, or the refusal.
func who(t *testing.T, g *Authorizer, token string) error {
	t.Helper()
	s, err := g.authenticate(t.Context(), []string{"bearer " + token})
	if err != nil {
		return err
	}
	return errors.New(rights(s.Caller))
}

func rights(c Caller) string { return fmt.Sprintf("{%s %v %v}", c.Name, c.Role, c.Queues) }

func TestABadFileIsRefusedWithoutQuotingIt(t *testing.T) {
	for file, cause := range map[string]string{
		"":                                            "no users",
		"users: hush":                                 "line 1",
		"users:\n- {name: a, hush}":                   "line 2: expected name or role",
		"users: [{name: a, tokens: hush}]":            "tokens must be a list",
		"users: [{name: a, queues: [*]}]":             "quote text that starts with *",
		"users: [{name: a, NAME: hush}]":              "no key twice",
		"users: *hush":                                "line 1: an alias has no anchor",
		"users:\n- name: a\n\ttokens: [hush]":         "line 3 has a tab",
		"users:\n- {name: a, queues: [b,\u00a0hush]}": "line 2 has a no-break space",
		"x-a: &a {role: admin, hush: 1}\nusers: [*a]": "line 1: expected name or role",
		"x-a: &a {Role: admin}\nusers: [{<<: *a, name: a}, {<<: *a, name: a}]": "users[1]: the name is given twice",
		"users: &a [*a]":                                        "expected users and groups",
		adasFile + "---\n" + adasFile:                           "more than one",
		"users: [{name: a, role: hush}]":                        "users[0]: the role must be",
		"users: [{name: a, role: submitter}]":                   "needs queues",
		"users: [{name: Anonymous}]":                            "reserved",
		"users: [{name: 'hush:a'}]":                             "the name must be",
		"users: [{name: a, tokens: [hush]}]":                    "at least 20",
		"users: [{name: 'oidc:a', tokens: [hush]}]":             "come from the issuer",
		"users: [{name: a, tokens: ['sha256:hush']}]":           "64 hexadecimal",
		"groups: [{name: a, role: viewer, queues: [q]}]":        "only a submitter",
		adasFile + "- {name: ada, role: viewer}":                "name is given twice",
		adasFile + "- {name: bob, tokens: [" + adasToken + "]}": "users[1]: tokens[0]: it is given twice",
	} {
		_, err := parsePolicy([]byte(file))
		if expect(t, file, err, cause); strings.Contains(fmt.Sprint(err), "hush") {
			t.Errorf("%v quotes the file", err)
		}
	}
}

func TestKeysMayBeInAnyCaseOrMergedIn(t *testing.T) {
	p := testkit.Must(parsePolicy([]byte("Users:\n- &ada {NAME: ada, Role: submitter, Queues: [q]}\n- {<<: *ada, name: bob}")))
	if got := rights(p.users["bob"]); got != "{bob ACCESS_ROLE_SUBMITTER [q]}" {
		t.Errorf("got %s", got)
	}
}

func TestABadEditKeepsTheLastGoodFileAndSaysSo(t *testing.T) {
	t.Parallel()
	logged, log := io.Pipe()
	g := runAuthorizer(t, "\uFEFF"+strings.ReplaceAll(adasFile, "\n", "\r\n"), Settings{}, slog.New(slog.NewTextHandler(log, nil)))
	defer logged.Close()
	edit := func(text string) error {
		testkit.Must(0, os.WriteFile(g.settings.File+".new", []byte(text), 0o600))
		testkit.Must(0, os.Rename(g.settings.File+".new", g.settings.File))
		line := make([]byte, 1000)
		return errors.New(string(line[:testkit.Must(logged.Read(line))]))
	}
	expect(t, "the log", edit("users: ["), "its last good version still holds")
	expect(t, "ada", who(t, g, adasToken), "{ada ACCESS_ROLE_ADMIN []}")
	expect(t, "the log", edit("users: [{name: ada, role: admin}]"), "read the access file again")
	expect(t, "ada", who(t, g, adasToken), "revoked")
}

func TestOIDC(t *testing.T) {
	t.Parallel()
	key, otherKey := testkit.Must(rsa.GenerateKey(rand.Reader, 2048)), testkit.Must(rsa.GenerateKey(rand.Reader, 2048))
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	var up atomic.Bool
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); up.Load() {
			provider.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	sign := func(key *rsa.PrivateKey, claims string) string {
		var own map[string]json.RawMessage
		all := map[string]json.RawMessage{"iss": fmt.Appendf(nil, "%q", server.URL), "aud": []byte(`"tender"`), "exp": fmt.Append(nil, time.Now().Unix()+3600)}
		testkit.Must(0, json.Unmarshal([]byte("{"+claims+"}"), &own))
		maps.Copy(all, own)
		return oidctest.SignIDToken(key, "k", oidc.RS256, string(testkit.Must(json.Marshal(all))))
	}
	g := runAuthorizer(t, adasFile+`- {name: "oidc:eve", role: submitter, queues: [own]}
groups: [{name: film, role: submitter, queues: [film]}, {name: ops, role: admin}, {name: staff, role: viewer}, {name: /staff/film, role: viewer}]`,
		Settings{Issuer: server.URL, Audience: "tender"}, testkit.Logger(t))

	eve := sign(key, `"sub": "eve"`)
	expect(t, "a file's token while the issuer is away", who(t, g, adasToken), "{ada ")
	expect(t, "the issuer's", who(t, g, eve), "cannot reach its OIDC issuer")
	up.Store(true)
	testkit.Eventually(t, func() error { _, err := g.authenticate(t.Context(), []string{"Bearer " + eve}); return err })

	for claims, want := range map[string]string{
		`"sub": "eve", "groups": ["staff", "film"]`: "{oidc:eve ACCESS_ROLE_SUBMITTER [film own]}",
		`"sub": "eve", "groups": "ops"`:             "{oidc:eve ACCESS_ROLE_ADMIN []}",
		`"sub": "ada"`:                              `gives "oidc:ada" no role`,
		`"sub": "anonymous", "groups": ["staff"]`:   "{oidc:anonymous ACCESS_ROLE_VIEWER []}",
		`"sub": "a\nb", "groups": ["ops"]`:          "no usable name",
		`"groups": ["ops"]`:                         "no usable name",
		`"sub": "eve", "exp": 1`:                    "has expired",
		`"sub": "eve", "aud": "account"`:            `expected audience "tender" got ["account"]`,
		`"sub": "kc", "groups": ["/staff/film"]`:    "{oidc:kc ACCESS_ROLE_VIEWER []}",
		`"sub": "many", "_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {}}`: "left your groups out",
		`"sub": "eve", "hasgroups": true`:              "{oidc:eve ACCESS_ROLE_SUBMITTER [own]}",
		`"sub": "eve", "iss": "https://other.example"`: `got "https://other.example"`,
	} {
		expect(t, claims, who(t, g, sign(key, claims)), want)
	}
	expect(t, "another key", who(t, g, sign(otherKey, `"sub": "eve"`)), "signed for the audience")

	header := []string{"Bearer " + eve}
	s := testkit.Must(g.authenticate(t.Context(), header))
	if left := time.Until(s.expiry); left <= 0 || left > time.Hour {
		t.Errorf("the session has %v left", left)
	}
	s.expiry = time.Now()
	expect(t, "a stream at its token's expiry", g.awaitEnd(testkit.Context(t), s, header), "has expired")

	up.Store(false)
	expect(t, "a known key while the issuer is away", who(t, g, eve), "{oidc:eve ")

	forged, before, began := sign(otherKey, `"sub": "eve"`), asked.Load(), time.Now()
	for range 20 * issuerBurst {
		expect(t, "a forged token", who(t, g, forged), "cannot reach")
	}
	if requests := asked.Load() - before; float64(requests) > issuerBurst+1+issuerRate*time.Since(began).Seconds() {
		t.Errorf("strangers caused %d requests to the issuer", requests)
	}
}

func TestAnEmailIsANameOnlyOnceVerified(t *testing.T) {
	for verified, cause := range map[string]string{"true": "", "false": "not verified", "": "not verified"} {
		_, _, err := claimNames{Name: "email"}.read(map[string]json.RawMessage{"email": []byte(`"eve@example.com"`), "email_verified": []byte(verified)})
		expect(t, verified, err, cause)
	}
}

func TestClaimsAreReadAsEntraGoogleAndKeycloakWriteThem(t *testing.T) {
	for claims, want := range map[string]string{
		`"xms_edov": true, "realm_access": {"roles": ["a", "b"]}`:   "[a b]",
		`"email_verified": "true", "realm_access.roles": ["whole"]`: "[whole]",
	} {
		var read map[string]json.RawMessage
		testkit.Must(0, json.Unmarshal([]byte(`{"email": "eve@example.com", `+claims+"}"), &read))
		if _, groups, err := (claimNames{Name: "email", Groups: "realm_access.roles"}).read(read); err != nil || fmt.Sprint(groups) != want {
			t.Errorf("%s: got %v, %v", claims, groups, err)
		}
	}
}

func TestAKeyThatTheIssuerAddsIsTrustedAndOneThatItWithdrawsIsNot(t *testing.T) {
	t.Parallel()
	old, next := testkit.Must(rsa.GenerateKey(rand.Reader, 2048)), testkit.Must(rsa.GenerateKey(rand.Reader, 2048))
	var provider atomic.Pointer[oidctest.Server]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { provider.Load().ServeHTTP(w, r) }))
	defer server.Close()
	publish := func(key *rsa.PrivateKey) {
		s := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
		s.SetIssuer(server.URL)
		provider.Store(s)
	}
	i := testkit.Must(newIssuer(server.URL, "tender"))
	verify := func(key *rsa.PrivateKey) error {
		claims := fmt.Sprintf(`{"iss": %q, "aud": "tender", "sub": "eve", "exp": %d}`, server.URL, time.Now().Unix()+3600)
		_, err := i.verify(t.Context(), oidctest.SignIDToken(key, "k", oidc.RS256, claims), claimNames{Name: "sub"})
		return err
	}
	publish(old)
	expect(t, "discovery", i.discover(t.Context()), "")
	publish(next)
	expect(t, "a new key", verify(next), "")
	publish(old)
	expect(t, "the next discovery", i.discover(t.Context()), "")
	expect(t, "a withdrawn key", verify(next), "is not one that")
}

func TestAnIssuerNeedsTLSBeyondLoopback(t *testing.T) {
	for address, cause := range map[string]string{"https://login.example": "", "http://localhost:1": "", "http://login.example": "https URL", "login": "must be a URL"} {
		_, err := newIssuer(address, "tender")
		expect(t, address, err, cause)
	}
}
