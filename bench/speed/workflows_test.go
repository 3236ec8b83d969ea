package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestARecordedWorkflowsMakespanFollowsTheLongestChain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "w.csv")
	testkit.Must(0, os.WriteFile(file, []byte("id,seconds,parents\nx,2,\ny,2,\nlast,4,first\nfirst,1,\n"), 0o600))
	w := testkit.Must(readRecorded(file))
	// On two slots: first and x; then y at 1, which has the earlier row; then last at 2.
	if got, want := []float64{w.makespan(1), w.makespan(2), w.bound(2), w.scaledTo(3, 2).makespan(2)}, []float64{9, 6, 5, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
