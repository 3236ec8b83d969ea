package main

import (
	"context"
	"crypto/sha256"
	"testing"

	"github.com/tender-scheduler/tender/executor"
)

func TestSearchGoesOnFromItsPartialResult(t *testing.T) {
	task := executor.Task{Input: []byte("north"), Partial: []byte("900000"), Executor: &executor.Executor{Data: []byte("00")}}
	killed, kill := context.WithCancel(t.Context())
	kill()
	if partial, err := search(killed, task); err == nil || string(partial) != "900000" {
		t.Errorf("the killed search gave %q, %v", partial, err)
	}
	if text, err := search(t.Context(), task); err != nil || sha256.Sum256(text)[0] != 0 || len(text) != len("north 900000") {
		t.Errorf("got %q, %v", text, err)
	}
}
