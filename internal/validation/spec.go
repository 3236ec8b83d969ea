package validation

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp/syntax"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/jobspec"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/resources"
)

const (
	maxSpecBytes    = 256 << 10
	maxPatternSteps = 2000
)

func (e *Error) checkSpec(path string, spec *tenderv1.JobSpec) {
	switch command, args := strings.TrimSpace(spec.GetCommand()), spec.GetArgs(); {
	case command == "" && len(args) == 0:
		e.Add(Join(path, "command"), "must not be empty: give a command, or args")
	case spec.GetCommand() != "" && len(args) > 0:
		e.Add(Join(path, "args"), "give either command or args, not both")
	case len(args) > 0 && strings.TrimSpace(args[0]) == "":
		e.Add(Index(Join(path, "args"), 0), "the program's name must not be empty")
	}
	e.checkEnv(Join(path, "env"), spec)
	if memory, err := resources.ParseSize(spec.GetResources().GetMemory()); err == nil && memory < resources.Round(1) {
		e.Add(Join(path, "resources.memory"), "must be at least 1MiB")
	}
	e.checkExec(path, spec)
	if size := proto.Size(spec); size > maxSpecBytes && len(*e) == 0 {
		e.Add(path, fmt.Sprintf("the spec is %d bytes; the limit is %d", size, maxSpecBytes))
	}
}

func (e *Error) checkEnv(path string, spec *tenderv1.JobSpec) {
	if len(spec.GetEnv()) == 0 {
		return
	}
	ports := make([]int32, min(max(spec.GetResources().GetPorts(), 0), 100))
	own := jobspec.Env(nil, lifecycle.AttemptID{}, ports)
	for _, name := range slices.Sorted(maps.Keys(spec.GetEnv())) {
		if name == "" || strings.Contains(name, "=") {
			e.Add(Key(path, name), "a variable's name must not be empty or contain '='")
		} else if _, taken := own[name]; taken {
			e.Add(Key(path, name), "Tender sets this variable itself")
		}
	}
}

func (e *Error) checkResources(path string, r *tenderv1.Resources) {
	for _, size := range []struct{ field, text string }{{"memory", r.GetMemory()}, {"disk", r.GetDisk()}} {
		if _, err := resources.ParseSize(size.text); err != nil && size.text != "" {
			e.Add(Join(path, size.field), err.Error())
		}
	}
}

func (e *Error) checkRetry(path string, retry *tenderv1.RetryPolicy) {
	if retry.GetMaxBackoff() != nil && retry.GetMaxBackoff().AsDuration() < retry.GetBackoff().AsDuration() {
		e.Add(Join(path, "max_backoff"), "must not be less than backoff")
	}
}

func (e *Error) checkConstraint(path string, c *tenderv1.Constraint) {
	pattern, err := syntax.Parse(c.GetLike(), syntax.Perl)
	if err != nil {
		e.Add(Join(path, "like"), err.Error())
	} else if program, err := syntax.Compile(pattern.Simplify()); err != nil || len(program.Inst) > maxPatternSteps {
		e.Add(Join(path, "like"), fmt.Sprintf("repeats too much: it may compile to %d steps", maxPatternSteps))
	}
}

func (e *Error) checkURI(path string, uri *tenderv1.Uri) {
	// The message leaves the URL out: it may hold a password.
	if text := uri.GetUrl(); text != "" && !strings.HasPrefix(text, "/") {
		if parsed, err := url.Parse(text); err != nil || !parsed.IsAbs() {
			e.Add(Join(path, "url"), "must be a URL, or an absolute path on the agent")
		}
	}
	if file := uri.GetOutputFile(); file != "" && !filepath.IsLocal(file) {
		e.Add(Join(path, "output_file"), "must be a path inside the sandbox")
	}
}

func (e *Error) checkQueue(path string, queue *tenderv1.Queue) {
	if queue.GetQuota().GetPorts() != 0 {
		e.Add(Join(path, "quota.ports"), "ports cannot have a quota")
	}
}
