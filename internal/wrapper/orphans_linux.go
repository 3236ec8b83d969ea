package wrapper

import "golang.org/x/sys/unix"

// adoptOrphans makes this process the parent of descendants whose own has ended. A kernel that refuses leaves them to init.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
