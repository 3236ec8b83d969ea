package lineexec

import "golang.org/x/sys/unix"

// The newer architectures never had these calls.
func init() {
	pollCalls[unix.SYS_POLL] = timeoutArg{index: 2}
	pollCalls[unix.SYS_SELECT] = timeoutArg{index: 4, pointer: true}
	pollCalls[unix.SYS_EPOLL_WAIT] = timeoutArg{index: 3}
}
