package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tender-scheduler/tender/internal/testkit"
)

// TestCLI plays each of testdata's stories against a site of its own.
func TestCLI(t *testing.T) {
	for _, script := range testkit.Must(filepath.Glob("testdata/*.txtar")) {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar"), func(t *testing.T) {
			s := open(t)
			closed := testkit.Listen(t)
			closed.Close()
			testscript.Run(t, testscript.Params{
				Files: []string{script},
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, raceOptions,
						"PATH="+binDir+string(os.PathListSeparator)+env.Getenv("PATH"),
						"TENDER_SERVER="+s.queue.address("listen"),
						"CLOSED="+closed.Addr().String(),
						"EXAMPLES="+testkit.Must(filepath.Abs("../examples")))
					return nil
				},
			})
		})
	}
}
