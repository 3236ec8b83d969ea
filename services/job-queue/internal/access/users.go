package access

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const (
	hashPrefix = "sha256:"
	// oidcPrefix begins the name of every user of the issuer, and of no user with a token in the file.
	oidcPrefix = "oidc:"
)

var (
	localName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,127}$`)
	plainToken = regexp.MustCompile(`^[!-~]{20,}$`)
)

type digest = [sha256.Size]byte

type storedToken struct {
	digest digest
	user   string
}

// policy is one version of the access file.
type policy struct {
	users, groups map[string]Caller
	tokens        []storedToken
	claims        claimNames
	// replaced is closed once a newer version holds.
	replaced chan struct{}
}

// parsePolicy's errors quote nothing of the file, since a token may stand in the wrong place.
func parsePolicy(data []byte) (*policy, error) {
	file, err := decodeFile(data)
	if err != nil {
		return nil, err
	}
	if len(file.Users)+len(file.Groups) == 0 { // as while it is being written
		return nil, errors.New("it names no users and no groups")
	}
	p := &policy{
		users: map[string]Caller{}, groups: map[string]Caller{}, replaced: make(chan struct{}),
		claims: claimNames{cmp.Or(file.OIDC.Name, "sub"), cmp.Or(file.OIDC.Groups, "groups")},
	}
	for i, user := range file.Users {
		if err := p.addUser(user); err != nil {
			return nil, fmt.Errorf("users[%d]: %w", i, err)
		}
	}
	for i, group := range file.Groups {
		if err := grant(p.groups, group); err != nil {
			return nil, fmt.Errorf("groups[%d]: %w", i, err)
		} else if len(group.Tokens) > 0 {
			return nil, fmt.Errorf("groups[%d]: a group has no tokens", i)
		}
	}
	return p, nil
}

func (p *policy) addUser(user entry) error {
	switch external := strings.HasPrefix(user.Name, oidcPrefix); {
	case external && len(user.Tokens) > 0:
		return errors.New("an OIDC user's tokens come from the issuer")
	case strings.EqualFold(user.Name, anonymous):
		return errors.New("the name anonymous is reserved")
	case !external && !localName.MatchString(user.Name):
		return fmt.Errorf("the name must be 1 to 128 letters, digits, '.', '_', '@' or '-', or begin with %q", oidcPrefix)
	}
	for i, text := range user.Tokens {
		sum, err := parseToken(text)
		if err != nil {
			return fmt.Errorf("tokens[%d]: %w", i, err)
		}
		if p.holderOf(sum) != "" {
			return fmt.Errorf("tokens[%d]: it is given twice", i)
		}
		p.tokens = append(p.tokens, storedToken{sum, user.Name})
	}
	return grant(p.users, user)
}

func grant(grants map[string]Caller, e entry) error {
	role := tenderv1.AccessRole(tenderv1.AccessRole_value["ACCESS_ROLE_"+strings.ToUpper(e.Role)])
	var operates []string
	if role == tenderv1.AccessRole_ACCESS_ROLE_OPERATOR {
		role, operates = submitter, e.Queues
	}
	switch _, twice := grants[e.Name]; {
	case e.Name == "":
		return errors.New("the name is missing")
	case twice:
		return errors.New("the name is given twice")
	case role < viewer:
		return errors.New("the role must be viewer, submitter, operator or admin")
	case role == submitter && len(e.Queues) == 0:
		return errors.New(`a submitter needs queues, as an operator does, or ["*"] for all`)
	case role != submitter && len(e.Queues) > 0:
		return errors.New("only a submitter has queues, or an operator")
	}
	grants[e.Name] = Caller{Name: e.Name, Role: role, Queues: e.Queues, Operates: operates}
	return nil
}

func parseToken(text string) (digest, error) {
	if digits, hashed := strings.CutPrefix(strings.ToLower(text), hashPrefix); hashed {
		sum, err := hex.DecodeString(digits)
		if err != nil || len(sum) != sha256.Size {
			return digest{}, errors.New("a hash must have 64 hexadecimal digits")
		}
		return digest(sum), nil
	}
	if !plainToken.MatchString(text) {
		return digest{}, errors.New("a token must be at least 20 ASCII characters without spaces; `tender token` makes one")
	}
	return sha256.Sum256([]byte(text)), nil
}

// holderOf compares with every token in constant time. It is empty if nobody has this one.
func (p *policy) holderOf(sum digest) (user string) {
	for _, token := range p.tokens {
		if subtle.ConstantTimeCompare(token.digest[:], sum[:]) == 1 {
			user = token.user
		}
	}
	return user
}

// callerFor gives a user the highest role and all the queues of its own entry and its groups'.
func (p *policy) callerFor(name string, groups []string) (Caller, error) {
	own := p.users[name]
	c := Caller{Name: name, Role: own.Role, Queues: slices.Clone(own.Queues), Operates: slices.Clone(own.Operates)}
	for _, group := range groups {
		c.Role, c.Queues = max(c.Role, p.groups[group].Role), append(c.Queues, p.groups[group].Queues...)
		c.Operates = append(c.Operates, p.groups[group].Operates...)
	}
	slices.Sort(c.Queues)
	slices.Sort(c.Operates)
	if c.Queues, c.Operates = slices.Compact(c.Queues), slices.Compact(c.Operates); c.Role != submitter {
		c.Queues, c.Operates = nil, nil
	}
	if c.Role < viewer {
		return Caller{}, denied("the access file gives %q no role: ask an admin for one", name)
	}
	return c, nil
}
