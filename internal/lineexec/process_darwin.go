package lineexec

import "syscall"

// ioctlQueued is FIONREAD.
const ioctlQueued = 0x4004667f

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func observe(*child, bool) observation { return observation{hidden: true} }
