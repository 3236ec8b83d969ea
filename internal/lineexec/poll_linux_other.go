//go:build linux && !amd64

package lineexec

// The newer architectures never had these calls.
var oldPollCalls []int
