//go:build promtool

package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	s := open(t)
	s.succeed(`command: "true"`)
	for _, service := range []*process{s.queue, s.launcher, s.broker} {
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = strings.NewReader(service.scrape())
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", service.cmd.Args[0], err, output)
		}
	}
}
