// Package access decides who a caller of the public API is, and what that user may do and see.
//
// An Authorizer finds the user of a call's token in the access file. The method's rule then
// decides, first by the user's role and, once the request is read, by the job or the specs
// that it names. Last, what belongs to other users is taken out of the reply.
package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// The roles. Each may do all that the one before it may.
const (
	viewer    = tenderv1.AccessRole_ACCESS_ROLE_VIEWER
	submitter = tenderv1.AccessRole_ACCESS_ROLE_SUBMITTER
	admin     = tenderv1.AccessRole_ACCESS_ROLE_ADMIN
)

const (
	// anonymous is everyone while users are not authenticated, and nobody once they are.
	anonymous  = "anonymous"
	everyQueue = "*"
)

// Caller is a user, with what the access file grants.
type Caller struct {
	Name   string
	Role   tenderv1.AccessRole
	Queues []string
	// Operates has those of the Queues in which it may read, retry and kill any job. An operator is a submitter who has some.
	Operates []string

	volumes Volumes
}

func (c Caller) submitsTo(queue string) bool {
	return c.Role == admin || c.Role == submitter && names(c.Queues, queue)
}

// oversees reports whether the caller may read, retry and kill a job.
func (c Caller) oversees(owner string, queues ...string) bool {
	return owner == c.Name || len(queues) > 0 && !slices.ContainsFunc(queues, func(queue string) bool { return !names(c.Operates, queue) })
}

func names(granted []string, queue string) bool {
	return slices.Contains(granted, queue) || slices.Contains(granted, everyQueue)
}

// Message is the API's form.
func (c Caller) Message() *tenderv1.Caller {
	message := &tenderv1.Caller{Name: c.Name, Role: c.Role, Queues: c.Queues, Operates: c.Operates}
	if len(c.Operates) > 0 {
		message.Role = tenderv1.AccessRole_ACCESS_ROLE_OPERATOR
	}
	return message
}

func (c Caller) equal(other Caller) bool {
	return c.Name == other.Name && c.Role == other.Role && slices.Equal(c.Queues, other.Queues) && slices.Equal(c.Operates, other.Operates)
}

type sessionKey struct{}

func withSession(ctx context.Context, s session) context.Context {
	return context.WithValue(ctx, sessionKey{}, s)
}

// CallerOf returns the user of a call that an Authorizer has let in.
func CallerOf(ctx context.Context) Caller {
	s, _ := ctx.Value(sessionKey{}).(session)
	return s.Caller
}

// GroupsOf returns those of that user's groups that the access file names, in order.
func GroupsOf(ctx context.Context) []string {
	s, _ := ctx.Value(sessionKey{}).(session)
	return slices.DeleteFunc(slices.Sorted(slices.Values(s.groups)), func(group string) bool { return s.policy.groups[group].Role == 0 })
}

const markSeparator = "-"

// UploadMark follows the hash in the ids of the user's uploads. Users thus share none,
// and cannot learn by a hash what another has uploaded.
func (c Caller) UploadMark() string {
	if c.Name == anonymous {
		return ""
	}
	return fmt.Sprintf("%s%.16x", markSeparator, sha256.Sum256([]byte(c.Name)))
}

// UploadID is the upload that the user means by an id or by a bare hash.
func (c Caller) UploadID(given string) string {
	if strings.Contains(given, markSeparator) {
		return given
	}
	return given + c.UploadMark()
}
