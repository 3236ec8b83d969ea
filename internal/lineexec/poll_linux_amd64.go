package lineexec

import "golang.org/x/sys/unix"

var oldPollCalls = []int{unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_EPOLL_WAIT}
