package access

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/platform/metrics"
)

const reloadInterval = time.Second

var (
	errNoToken      = unauthenticated("this server needs a token, as the header Authorization: Bearer TOKEN or as the password of HTTP Basic")
	errUnknownToken = unauthenticated("the token is not known: it may be mistyped or revoked")
	errExpired      = unauthenticated("the token has expired")
)

func unauthenticated(message string) error { return status.Error(codes.Unauthenticated, message) }

// Settings are an Authorizer's. Without a File it takes everyone for an admin.
type Settings struct {
	File             string
	Issuer, Audience string
	// SparkIdentity is the user that AsSpark acts as.
	SparkIdentity string
	// RateLimit is in calls a second for each user. Zero is no limit.
	RateLimit int
}

// Authorizer is the one check in front of the public API.
type Authorizer struct {
	records
	settings Settings
	issuer   *issuer // may be nil
	limit    rateLimit
	policy   atomic.Pointer[policy]
	loaded   []byte // the file behind policy
	// These tokens never leave the process.
	sparkToken, ownToken string
}

// NewAuthorizer reads the access file. It does not wait for the issuer.
func NewAuthorizer(settings Settings, log *slog.Logger, registry prometheus.Registerer) (*Authorizer, error) {
	a := &Authorizer{
		records:  newRecords(log, registry),
		settings: settings, sparkToken: rand.Text(), ownToken: rand.Text(),
		limit: rateLimit{perSecond: settings.RateLimit, buckets: map[string]*rate.Limiter{}},
	}
	if a.open() {
		return a, nil
	}
	if _, err := a.reload(); err != nil {
		return nil, fmt.Errorf("--access-file: %w", err)
	}
	if name := settings.SparkIdentity; name != "" && a.policy.Load().users[name].Role < submitter {
		return nil, fmt.Errorf("--spark-identity: the access file has no submitter or admin %q", name)
	}
	if settings.Issuer != "" {
		var err error
		if a.issuer, err = newIssuer(settings.Issuer, settings.Audience); err != nil {
			return nil, fmt.Errorf("--oidc-issuer: %w", err)
		}
	}
	return a, nil
}

func (a *Authorizer) open() bool { return a.settings.File == "" }

// Run finds the issuer and follows the access file, until ctx ends.
func (a *Authorizer) Run(ctx context.Context) {
	if a.open() {
		return
	}
	var discovery sync.WaitGroup
	defer discovery.Wait()
	if a.issuer != nil {
		discovery.Go(func() { a.issuer.follow(ctx, a.log) })
	}
	for ticks, complaint := time.Tick(reloadInterval), ""; ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		changed, err := a.reload()
		a.fileOK.Set(metrics.Bool(err == nil))
		switch {
		case err == nil && (changed || complaint != ""):
			complaint = ""
			a.log.Info("read the access file again")
		case err != nil && err.Error() != complaint:
			complaint = err.Error()
			a.log.Error("cannot use the access file; its last good version still holds", "error", err)
		}
	}
}

func (a *Authorizer) reload() (changed bool, err error) {
	data, err := os.ReadFile(a.settings.File)
	if err != nil || (a.loaded != nil && bytes.Equal(data, a.loaded)) {
		return false, err
	}
	next, err := parsePolicy(data)
	if err != nil {
		return false, err
	}
	a.loaded = data
	if old := a.policy.Swap(next); old != nil {
		close(old.replaced)
	}
	return true, nil
}

// identity is whom a token stands for.
type identity struct {
	name   string
	groups []string
	expiry time.Time // zero is never
}

// session is a caller, for as long as the policy holds and the token lasts.
type session struct {
	Caller
	policy *policy
	expiry time.Time
	groups []string
}

// authenticate takes the values of the Authorization header.
func (a *Authorizer) authenticate(ctx context.Context, authorization []string) (session, error) {
	p, token := a.policy.Load(), tokenOf(authorization)
	sum := sha256.Sum256([]byte(token))
	who := identity{name: p.holderOf(sum)}
	switch {
	case token == "":
		return session{}, errNoToken
	case who.name != "":
	case sum == sha256.Sum256([]byte(a.ownToken)):
		return session{Caller: Caller{Name: "the job-queue", Role: admin}, policy: p}, nil
	case sum == sha256.Sum256([]byte(a.sparkToken)):
		who.name = a.settings.SparkIdentity
	case a.issuer != nil && strings.Count(token, ".") == 2:
		var err error
		who, err = a.issuer.verify(ctx, token, p.claims)
		if _, listed := p.users[who.name]; err != nil && (!listed || !errors.Is(err, errGroupsLeftOut)) {
			return session{}, err
		}
	default:
		return session{}, errUnknownToken
	}
	caller, err := p.callerFor(who.name, who.groups)
	return session{caller, p, who.expiry, who.groups}, err
}

// Recall returns a user's present rights, for what is done in its name while it is away.
func (a *Authorizer) Recall(name string, groups []string) (Caller, error) {
	if a.open() {
		return Caller{Name: name, Role: admin}, nil
	}
	return a.policy.Load().callerFor(name, groups)
}

// tokenOf is empty unless there is exactly one.
func tokenOf(authorization []string) string {
	if len(authorization) != 1 {
		return ""
	}
	if scheme, token, _ := strings.Cut(authorization[0], " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	_, password, _ := (&http.Request{Header: http.Header{"Authorization": authorization}}).BasicAuth()
	return password
}

// awaitEnd returns once a session has ended, and says why, or once ctx has.
func (a *Authorizer) awaitEnd(ctx context.Context, s session, authorization []string) error {
	var expired <-chan time.Time
	if !s.expiry.IsZero() {
		expired = time.After(time.Until(s.expiry))
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-expired:
			return errExpired
		case <-s.policy.replaced:
		}
		next, err := a.authenticate(ctx, authorization)
		if err != nil {
			return err
		}
		if !next.equal(s.Caller) { // clients resume after this code, and are judged anew
			return status.Error(codes.Unavailable, "your access has changed: call again")
		}
		s = next
	}
}
