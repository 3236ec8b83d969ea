package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
)

// PaceGC lets garbage grow to 32 MiB and half the live heap, until the result is called. So a busy
// server with a small heap does not collect all the time, and one with a large heap does not double it.
func PaceGC() (stop func()) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	ballast := make([]byte, 64<<20) // It is never touched, and so is not resident.
	return func() { runtime.KeepAlive(ballast) }
}
