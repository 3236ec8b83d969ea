package e2e

import (
	"debug/buildinfo"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tender-scheduler/tender/internal/testkit"
)

func TestEveryProgramSaysItsVersion(t *testing.T) {
	t.Parallel()
	for _, line := range [][]string{
		{"tender", "version"}, {"tender", "--version"}, {"job-queue", "--version"}, {"launcher", "--version"}, {"offer-broker", "--version"},
	} {
		info := testkit.Must(buildinfo.ReadFile(filepath.Join(binDir, line[0])))
		p := spawn(t, line...)
		same(t, "the exit code", p.wait(), 0)
		same(t, "the output", p.output.String(),
			fmt.Sprintf("%s version %s (%s %s/%s)\n", line[0], info.Main.Version, info.GoVersion, runtime.GOOS, runtime.GOARCH))
	}
}
