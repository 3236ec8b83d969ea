package trust

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"strings"
)

const minTokenLength = 16

// Tokens are the lines of a file. The first is presented and all are accepted, so that
// one can be replaced with no gap.
type Tokens struct{ list Reloaded[[]token] }

type token struct {
	text   string
	digest [sha256.Size]byte
}

// LoadTokens reads a file. It returns nil if none is named.
func LoadTokens(log *slog.Logger, file string) (*Tokens, error) {
	if file == "" {
		return nil, nil
	}
	t := new(Tokens)
	return t, t.list.Start(log, func() ([]token, error) { return readLines(file, "token", parseToken) })
}

func parseToken(line string) (token, error) {
	if len(line) < minTokenLength || strings.ContainsFunc(line, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return token{}, fmt.Errorf("a token is %d or more ASCII characters, with no spaces", minTokenLength)
	}
	return token{line, sha256.Sum256([]byte(line))}, nil
}

// Authorization is the header to send.
func (t *Tokens) Authorization() string { return "Bearer " + t.list.Get()[0].text }

// Accept reports whether a header bears one of the tokens, in a time that tells nothing
// of them. Nil accepts none.
func (t *Tokens) Accept(authorization string) bool {
	scheme, text, _ := strings.Cut(authorization, " ")
	if t == nil || !strings.EqualFold(scheme, "Bearer") {
		return false
	}
	given, matches := sha256.Sum256([]byte(text)), 0
	for _, known := range t.list.Get() {
		matches |= subtle.ConstantTimeCompare(given[:], known.digest[:])
	}
	return matches == 1
}
