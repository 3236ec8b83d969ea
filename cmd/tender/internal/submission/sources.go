package submission

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

// Source is a spec, and where the user wrote it.
type Source struct {
	Spec     *tenderv1.JobSpec
	file     string
	document *yamlproto.Document // nil for the command line
	// path is that of the spec in a document that holds a schedule.
	path string
	// listedFiles counts the spec's files that the document lists. --upload gave the rest.
	listedFiles int
	// inputs are to be uploaded.
	inputs []string
}

// Read reads the job files or the command that args give, applies the flags,
// and checks all that can be checked without a server.
func Read(env *command.Env, e *Flags, args []string) ([]Source, error) {
	return read(env, e, args, e.Cmd.ArgsLenAtDash(), jobsOf)
}

// read takes how many of args come before --, or -1, and how to find the jobs of a document.
func read(env *command.Env, e *Flags, args []string, dash int, decode func(file string, d *yamlproto.Document) ([]Source, error)) ([]Source, error) {
	var sources []Source
	switch {
	case len(args) == 0:
		return nil, command.UsageError("give a job file, or a command after --")
	case dash > 0:
		return nil, command.UsageError("give either job files or a command after --, not both")
	case !utf8.ValidString(strings.Join(args, " ")) && dash == 0:
		return nil, errors.New("args: must be UTF-8")
	case dash == 0:
		sources = []Source{{Spec: &tenderv1.JobSpec{Args: args}}}
	default:
		for _, file := range args {
			inFile, err := readFile(env, file, decode)
			if err != nil {
				return nil, err
			}
			sources = append(sources, inFile...)
		}
	}
	for i := range sources {
		s := &sources[i]
		e.Apply(s.Spec)
		if len(sources) > 1 && e.Cmd.Flags().Changed("idempotency-key") && s.Spec.GetIdempotencyKey() != "" { // A key names one job.
			s.Spec.IdempotencyKey += fmt.Sprint("/", i+1)
		}
		s.setAsideInputs(e)
		if err := s.check(); err != nil {
			return nil, err
		}
	}
	warnOfTemplates(env, sources)
	return sources, cmp.Or(checkLinks(sources), checkPreferWait(e, sources))
}

func readFile(env *command.Env, name string, decode func(string, *yamlproto.Document) ([]Source, error)) ([]Source, error) {
	var data []byte
	err := env.WithInput(name, func(in io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(in, validation.MaxRequestBytes+1))
		return err
	})
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no job file %s (to run a command, put -- before it)", name)
	} else if err != nil {
		return nil, err
	}
	if len(data) > validation.MaxRequestBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, validation.MaxRequestBytes)
	}
	documents, err := yamlproto.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var sources []Source
	for _, document := range documents {
		some, err := decode(name, document)
		if err != nil {
			return nil, err
		}
		for _, s := range some {
			s.listedFiles = len(s.Spec.GetFiles())
			s.resolveFiles()
			sources = append(sources, s)
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("%s holds no job", name)
	}
	return sources, nil
}

func jobsOf(file string, document *yamlproto.Document) (sources []Source, _ error) {
	for _, item := range document.Items() {
		s := Source{Spec: &tenderv1.JobSpec{}, file: file, document: item}
		if err := item.Unmarshal(s.Spec); err != nil {
			return nil, s.Locate(validation.Problems(err))
		}
		sources = append(sources, s)
	}
	return sources, nil
}

// Locate returns an error with each problem at its file and line, or nil if there is none.
func (s Source) Locate(problems validation.Error) error {
	var errs []error
	for _, p := range problems {
		errs = append(errs, errors.New(s.located(p)))
	}
	return errors.Join(errs...)
}

// located prefixes a problem with where the user wrote its field.
func (s Source) located(p validation.Problem) string {
	var file int
	if _, err := fmt.Sscanf(p.Field, "files[%d]", &file); err == nil && file >= s.listedFiles {
		return "--upload: " + p.Message
	} else if s.document == nil {
		return p.String()
	}
	return fmt.Sprintf("%s:%d: %v", s.file, s.document.Line(validation.Join(s.path, p.Field)), p)
}

// check finds what is wrong with a spec, once the flags have edited it.
func (s Source) check() error {
	if err := validation.Check(s.Spec); err != nil {
		problems := validation.Problems(err)
		return cmp.Or(errors.Join(s.Locate(problems), executorHint(s.Spec, problems)), err)
	}
	if s.document != nil {
		if err := s.document.CheckInputs(); err != nil {
			return s.Locate(validation.Problems(err))
		}
	}
	return s.checkFiles()
}

// ExecutorHelp explains the two fields that can hold the program of a job with an executor.
const ExecutorHelp = "a program that answers each line with a line goes in `command`, beside `executor: {}`; " +
	"`executor.command` is only for one that speaks Mesos's executor API"

// executorHint is nil unless a job with an executor has a program in both fields, or in neither.
func executorHint(s spec, problems validation.Error) error {
	ofJob := s.GetCommand() != "" || len(s.GetArgs()) > 0
	if s.GetExecutor() == nil || ofJob == jobspec.UsesLineExecutor(s) ||
		!slices.ContainsFunc(problems, func(p validation.Problem) bool { return p.Field == "command" || p.Field == "args" }) {
		return nil
	}
	return errors.New("give one program: " + ExecutorHelp)
}

// MayBeNoExecutor reports whether a job's own executor exited before it registered with its agent,
// as a program that was meant to answer lines does.
func MayBeNoExecutor(s spec, attempt *tenderv1.Attempt) bool {
	return !jobspec.UsesLineExecutor(s) && strings.HasPrefix(attempt.GetReason(), "its executor could not start: it exited")
}
