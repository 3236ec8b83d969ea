// Package trust holds the certificates and tokens by which Tender's services know each
// other, and the keys of jobs' secrets. It follows their files as they change.
package trust

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// freshFor is how long what was read is used before its files are read again.
const freshFor = time.Second

// Reloaded is the last good value that read gave. Reading by name on use, with no
// watch, also follows the symbolic link that Kubernetes swaps.
type Reloaded[T any] struct {
	read func() (T, error)
	log  *slog.Logger

	mu      sync.Mutex
	value   T
	readAt  time.Time
	failing bool
}

// Start reads the first value.
func (r *Reloaded[T]) Start(log *slog.Logger, read func() (T, error)) (err error) {
	r.read, r.log, r.readAt = read, log, time.Now()
	r.value, err = read()
	return err
}

// Get reads again if the value is no longer fresh.
func (r *Reloaded[T]) Get() T {
	value, _ := r.refresh()
	return value
}

// Current reports whether Get gives what the files hold now.
func (r *Reloaded[T]) Current() bool {
	_, current := r.refresh()
	return current
}

func (r *Reloaded[T]) refresh() (value T, current bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.readAt) >= freshFor {
		value, err := r.read()
		if err == nil {
			r.value = value
		} else if !r.failing {
			r.log.Warn("keeping what was last read", "error", err)
		}
		r.readAt, r.failing = time.Now(), err != nil
	}
	return r.value, !r.failing
}

// ReadText decodes a file that begins with a byte order mark, and leaves any other as it is.
func ReadText(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// readLines parses each line that is not blank, and wants at least one. noun is what a line holds.
func readLines[T any](file, noun string, parse func(line string) (T, error)) (items []T, _ error) {
	data, err := ReadText(file)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(data), "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		item, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", file, i+1, err)
		}
		items = append(items, item)
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("%s holds no %s", file, noun)
	}
	return items, nil
}
