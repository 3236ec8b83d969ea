package tasklog

import (
	"testing"
	"time"
)

func TestAnOutageOfTheBrokerIsWaitedForOnce(t *testing.T) {
	var s Sandboxes
	began := time.Now()
	for _, call := range []struct {
		second         int
		answered, wait bool
	}{
		{second: 0, wait: true},
		{second: 19, wait: true},
		{second: 21},
		{second: 40},
		{second: 61, wait: true}, // nobody asked meanwhile, so it may have been back
		{second: 70, answered: true},
		{second: 80, wait: true},
		{second: 99, wait: true},
	} {
		if got := s.worthWaiting(call.answered, began.Add(time.Duration(call.second)*time.Second)); got != call.wait {
			t.Errorf("%+v: got %t", call, got)
		}
	}
}
