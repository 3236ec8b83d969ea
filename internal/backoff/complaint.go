package backoff

import (
	"log/slog"
	"sync/atomic"
)

// Complaint logs a lasting fault once, and again only when its cause changes.
type Complaint struct{ last atomic.Pointer[string] }

// Note takes nil for a success, after which the same fault is news again.
func (c *Complaint) Note(log *slog.Logger, message string, err error) {
	if err == nil {
		c.last.Store(nil)
	} else if last := c.last.Swap(new(err.Error())); last == nil || *last != err.Error() {
		log.Warn(message, "error", err)
	}
}
