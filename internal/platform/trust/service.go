package trust

import (
	"fmt"
	"log/slog"

	"github.com/spf13/pflag"
)

// Service is what one of the services presents and demands. What is nil is off.
type Service struct {
	// Identity puts TLS on its listeners.
	Identity *Identity
	// Authority has it dial the other services with TLS.
	Authority *Authority
	// Tokens are presented to the other services, and demanded of them.
	Tokens *Tokens
	// MetricsTokens open /metrics and nothing else.
	MetricsTokens *Tokens
	// SecretKeys encrypt jobs' secrets. Only the job-queue has them.
	SecretKeys *SecretKeys
	// Insecure has a listener with no authentication serve everyone, not just its own Unix user and root.
	Insecure bool
}

// Current is false while a file cannot be used, and what was last read stands in for it.
func (s *Service) Current() bool {
	return (s.Identity == nil || s.Identity.pair.Current()) && (s.Authority == nil || s.Authority.pool.Current()) &&
		(s.Tokens == nil || s.Tokens.list.Current()) && (s.MetricsTokens == nil || s.MetricsTokens.list.Current()) &&
		(s.SecretKeys == nil || s.SecretKeys.ring.Current())
}

// AddFlags defines the flags for s, and returns what reads their files into it.
func (s *Service) AddFlags(flags *pflag.FlagSet) (load func(*slog.Logger) error) {
	cert := flags.String("tls-cert", "", "a PEM `file`: the certificate for TLS on every listener")
	key := flags.String("tls-key", "", "a PEM `file`: the key of --tls-cert")
	ca := flags.String("tls-ca", "", "a PEM `file`: call the other services with TLS, and trust these certificates")
	tokens := flags.String("service-token-file", "", "a `file` of tokens that the services demand of each other; the first is presented")
	metrics := flags.String("metrics-token-file", "", "a `file` of tokens that open /metrics")
	return func(log *slog.Logger) (err error) {
		if s.Identity, err = LoadIdentity(log, *cert, *key); err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		if s.Authority, err = LoadAuthority(log, *ca); err != nil {
			return fmt.Errorf("--tls-ca: %w", err)
		}
		if s.Tokens, err = LoadTokens(log, *tokens); err != nil {
			return fmt.Errorf("--service-token-file: %w", err)
		}
		if s.MetricsTokens, err = LoadTokens(log, *metrics); err != nil {
			return fmt.Errorf("--metrics-token-file: %w", err)
		}
		return nil
	}
}
