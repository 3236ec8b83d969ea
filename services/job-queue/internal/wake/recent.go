package wake

import (
	"context"
	"sync"
	"time"
)

// Recent lets any number of pollers share one reading of a number.
type Recent struct {
	// Read is called at most once in MaxAge, unless it fails.
	Read   func(context.Context) (int64, error)
	MaxAge time.Duration

	mu     sync.Mutex
	value  int64
	readAt time.Time
}

// Get returns the number as it was at most MaxAge ago.
func (r *Recent) Get(ctx context.Context) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.readAt) >= r.MaxAge {
		value, err := r.Read(ctx)
		if err != nil {
			return 0, err
		}
		r.value, r.readAt = value, time.Now()
	}
	return r.value, nil
}
