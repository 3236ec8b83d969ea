package submission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/platform/archive"
)

const (
	maxWarnings = 10
	warnedJobs  = 3 // how many jobs a warning names
)

// Submit stores all of the jobs or none, and prints their warnings. Call UploadFiles first.
func Submit(ctx context.Context, env *command.Env, c *client.Client, sources []Source) ([]*tenderv1.Job, error) {
	var req tenderv1.BatchSubmitJobsRequest
	for _, s := range sources {
		req.Specs = append(req.Specs, s.Spec)
	}
	if size := proto.Size(&req); size > validation.MaxRequestBytes {
		return nil, fmt.Errorf("the jobs come to %d bytes; the limit for one submission is %d", size, validation.MaxRequestBytes)
	}
	resp, err := c.Jobs.BatchSubmitJobs(ctx, &req)
	Warn(env, resp.GetJobs()...)
	return resp.GetJobs(), locateRefusal(err, "specs", sources)
}

// locateRefusal puts the server's problems with the items of a list at their sources' lines.
func locateRefusal(err error, list string, sources []Source) error {
	var located []error
	for _, p := range validation.Problems(err) {
		var i int
		if n, _ := fmt.Sscanf(p.Field, list+"[%d].%s", &i, &p.Field); n == 2 && i < len(sources) {
			located = append(located, sources[i].Locate(validation.Error{p}))
		}
	}
	return cmp.Or(errors.Join(located...), err)
}

// PrintIDs prints submitted jobs' ids, or reply as JSON. Its error says that they were
// submitted, so that a failure to print is not taken for a refusal.
func PrintIDs(env *command.Env, reply proto.Message, jobs ...*tenderv1.Job) error {
	err := env.Print(reply, nil, func() { env.Out.Printf("%s\n", describe.Join(jobs, "\n", (*tenderv1.Job).GetId)) })
	if err = cmp.Or(err, env.Out.Failure()); err != nil {
		return fmt.Errorf("job %s: submitted, but %w", describe.Join(jobs, ", ", (*tenderv1.Job).GetId), err)
	}
	return nil
}

// Warn prints the server's warnings about jobs.
func Warn(env *command.Env, jobs ...*tenderv1.Job) {
	for _, line := range warningLines(jobs) {
		env.Warnf("%s", line)
	}
}

// warningLines gives each distinct warning one line, with the first few jobs that have it.
func warningLines(jobs []*tenderv1.Job) (lines []string) {
	var warnings []string
	ids := map[string][]string{}
	for _, job := range jobs {
		for _, warning := range job.GetWarnings() {
			if ids[warning] == nil {
				warnings = append(warnings, warning)
			}
			ids[warning] = append(ids[warning], job.GetId())
		}
	}
	for i, warning := range warnings {
		if i == maxWarnings {
			return append(lines, fmt.Sprintf("and %d more; 'tender status' shows a job's own", len(warnings)-i))
		}
		noun, warned := "job", ids[warning]
		if len(warned) > 1 {
			noun = "jobs"
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s", noun, describe.Examples(warned, warnedJobs, len(warned)), terminal.Escape(warning)))
	}
	return lines
}

// warnOfTemplates only warns of an unknown {{NAME}}, since the braces may be meant for the worker's program.
func warnOfTemplates(env *command.Env, sources []Source) {
	warned := map[string]bool{}
	warn := func(s Source, field, text string) {
		for _, unknown := range jobspec.UnknownTemplates(text) {
			if !warned[unknown] && len(warned) < maxWarnings {
				warned[unknown] = true
				message := fmt.Sprintf("%s is not filled in; a pool's templates are %s", unknown, strings.Join(jobspec.Templates(), ", "))
				env.Warnf("%s", s.located(validation.Problem{Field: field, Message: message}))
			}
		}
	}
	for _, s := range sources {
		if s.Spec.GetPool() != nil {
			warn(s, "command", s.Spec.GetCommand())
			for i, arg := range s.Spec.GetArgs() {
				warn(s, validation.Index("args", i), arg)
			}
		}
	}
}

// warnedFiles is how many files a warning names.
const warnedFiles = 3

// resolveFiles resolves the paths that a job file lists against that file's directory.
func (s Source) resolveFiles() {
	dir, _ := filepath.Split(s.file)
	for i, path := range s.Spec.GetFiles() {
		if path != "" && !filepath.IsAbs(path) {
			s.Spec.Files[i] = dir + path // Join would turn . into the directory's name
		}
	}
}

// checkFiles finds a missing file before any is sent.
func (s Source) checkFiles() error {
	var problems validation.Error
	for i, path := range s.Spec.GetFiles() {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			problems.Add(validation.Index("files", i), "there is no file or directory "+path)
		}
	}
	return s.Locate(problems)
}

// UploadFiles replaces each spec's local files, and its inputs if they are many, by uploads. Specs that list the same files share one.
func UploadFiles(ctx context.Context, env *command.Env, c *client.Client, sources []Source) error {
	type upload struct {
		id  string
		bad []archive.BadScript
	}
	uploads := map[string]*upload{}
	for _, s := range sources {
		if err := s.uploadInputs(ctx, c); err != nil {
			return err
		} else if len(s.Spec.GetFiles()) == 0 {
			continue
		}
		paths := strings.Join(s.Spec.GetFiles(), "\x00")
		if uploads[paths] == nil {
			bad, err := archive.BadScripts(ctx, s.Spec.GetFiles()...)
			if err != nil {
				return err
			}
			uploads[paths] = &upload{bad: bad}
		}
		u := uploads[paths]
		if err := checkFirstProgram(s.Spec, u.bad); err != nil {
			return err
		}
		if u.id == "" {
			stored, err := c.UploadFiles(ctx, s.Spec.GetFiles()...)
			if err != nil {
				return err
			}
			u.id = stored.GetId()
			warnOfScripts(env, u.bad)
		}
		s.Spec.Files, s.Spec.Uploads = nil, append(s.Spec.Uploads, u.id)
	}
	return nil
}

// checkFirstProgram refuses a job whose first program is an uploaded script that cannot be executed.
func checkFirstProgram(spec *tenderv1.JobSpec, bad []archive.BadScript) error {
	program := cmp.Or(
		jobspec.FirstProgram(spec.GetCommand(), spec.GetArgs()),
		jobspec.FirstProgram(spec.GetExecutor().GetCommand(), spec.GetExecutor().GetArgs()))
	for _, script := range bad {
		if script.Name == program {
			return errors.New(script.String())
		}
	}
	return nil
}

// warnOfScripts only warns, since a bad script may never be run.
func warnOfScripts(env *command.Env, bad []archive.BadScript) {
	for i, script := range bad {
		if i == warnedFiles {
			env.Warnf("and %d more such scripts", len(bad)-i)
			break
		}
		env.Warnf("%s", script.String())
	}
}
