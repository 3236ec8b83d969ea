package lineexec

import (
	"bytes"
	"fmt"
	"os"
)

// rest is the system call in which a child of one thread waits for its next line. To
// find the child there again takes one read, where an observation takes dozens of calls.
type rest struct {
	// file is the child's /proc/PID/syscall, or nil if no rest is known.
	file *os.File
	// call is how that file then begins: the call's number and the input's descriptor.
	call []byte
}

// note remembers where a starved child is. If that fails, it is observed each time.
func (r *rest) note(pid int) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/syscall", pid))
	if err != nil {
		return
	}
	r.file = file
	var number, descriptor string
	if _, err := fmt.Fscan(file, &number, &descriptor); err != nil {
		r.forget()
		return
	}
	r.call = []byte(number + " " + descriptor + " ")
}

func (r *rest) reached() bool {
	if r.file == nil {
		return false
	}
	now := make([]byte, len(r.call))
	_, err := r.file.ReadAt(now, 0)
	return err == nil && bytes.Equal(now, r.call)
}

func (r *rest) forget() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}
