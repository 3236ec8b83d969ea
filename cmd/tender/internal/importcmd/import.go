// Package importcmd is `tender import`: it reads and writes the files for package importer.
package importcmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/importer"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

// Command is `tender import`.
func Command(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "import",
		Short: "Turn the jobs of Chronos or Metronome into schedule files",
		Example: `  tender import chronos jobs.json --to schedules
  tender schedule set nightly schedules/nightly.yaml`,
	}, programCommand(env, importer.Chronos), programCommand(env, importer.Metronome))
}

func programCommand(env *command.Env, program importer.Program) *cobra.Command {
	name := strings.ToLower(program.Name)
	cmd := &cobra.Command{
		Use:   name + " FILE... --to DIR",
		Short: "Write a schedule file for each of " + program.Name + "'s jobs, with its dependents",
		Long: `Write DIR/NAME.yaml for each of ` + program.Name + `'s jobs, with its dependents. This needs
no server, submits nothing and replaces no file.

A FILE holds one job or a list; - is standard input. What does not carry over is
named on stderr. The exit code is 3 if that left out a job or paused a schedule.`,
		Example: "  tender import " + name + " jobs/*.json --to schedules",
		Args:    command.SomeArgs,
	}
	dir := cmd.Flags().String("to", "", "the `directory` to write to")
	flags.RefuseRepeats(cmd, "to")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *dir == "" {
			return command.UsageError("give --to, with the directory to write to")
		}
		return run(env, program, args, *dir)
	}
	return cmd
}

func run(env *command.Env, program importer.Program, names []string, dir string) error {
	files := make([]importer.File, len(names))
	for i, name := range names {
		err := env.WithInput(name, func(in io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(in, validation.MaxRequestBytes+1))
			files[i] = importer.File{Name: name, Data: data}
			return err
		})
		if err != nil {
			return err
		}
	}
	schedules, notes, err := program.Import(files, time.Now())
	if err != nil {
		return err
	}
	for _, note := range notes {
		env.Err.Printf("%s\n", terminal.Escape(note.String()))
	}
	if len(schedules) == 0 {
		return errors.New("no job could be imported")
	} else if err := write(env, dir, schedules); err != nil {
		return err
	} else if slices.ContainsFunc(notes, func(n importer.Note) bool { return n.Level != importer.Warning }) {
		return command.ErrIncomplete
	}
	return nil
}

// write writes nothing if a file with other content is in the way, since the user may have edited it.
// Only the user may read the files, whose variables and URLs may hold passwords.
func write(env *command.Env, dir string, schedules []importer.File) error {
	path := func(s importer.File) string { return filepath.Join(dir, s.Name+".yaml") }
	var conflicts []error
	written := map[string]bool{}
	for _, s := range schedules {
		if _, err := os.Lstat(path(s)); err == nil {
			if written[s.Name] = holds(path(s), s.Data); !written[s.Name] {
				conflicts = append(conflicts, fmt.Errorf("%s exists and differs, so nothing was written: move it, or give another --to", path(s)))
			}
		}
	}
	if len(conflicts) > 0 {
		return errors.Join(conflicts...)
	} else if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, s := range schedules {
		if !written[s.Name] {
			if err := create(path(s), s.Data); err != nil {
				return err
			}
		}
		env.Out.Printf("%s\n", terminal.Escape(path(s)))
	}
	return nil
}

func holds(path string, data []byte) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != int64(len(data)) {
		return false
	}
	old, err := os.ReadFile(path)
	return err == nil && bytes.Equal(old, data)
}

// create leaves no part of a file, which could read as a schedule that lacks some fields.
func create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
