package session

import (
	"testing"
	"time"
)

func TestABundleHoldsAboutATenthOfASecondOfWork(t *testing.T) {
	tiny := runTimes{}
	for range 10_000 {
		tiny = tiny.plus(100, time.Millisecond)
	}
	for name, tt := range map[string]struct {
		times runTimes
		want  int
	}{
		"nothing is known":           {runTimes{}, 0},
		"few have ended":             {runTimes{}.plus(8, time.Microsecond), 4},
		"they take 5 ms":             {runTimes{}.plus(200, time.Second), 20},
		"they take a second":         {runTimes{}.plus(200, 200*time.Second), 0},
		"a million took no time":     {tiny, 128},
		"and then one took a minute": {tiny.plus(128, time.Minute), 1},
	} {
		if got := tt.times.bundleSize(); got != tt.want {
			t.Errorf("if %s, the size is %d, want %d", name, got, tt.want)
		}
	}
}
