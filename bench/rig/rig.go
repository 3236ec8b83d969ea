// Package rig runs Postgres and Tender's programs as separate processes on loopback,
// and reads what they cost from Linux's /proc.
package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// Config says where a Rig keeps what outlasts it.
type Config struct {
	// Bin is the directory to build the programs into.
	Bin string
	// Released is the directory of the last release's programs, and Mesos that of mesos-master and mesos-agent. Few stacks need them.
	Released, Mesos string
	// Profiles is a directory for a CPU profile of each program in each measurement. Empty is none.
	Profiles string
	// Warnings gets some of those that the programs log.
	Warnings io.Writer
}

// A Rig is the built programs and one Postgres. It is safe for concurrent use.
type Rig struct {
	Config
	dir      string
	postgres *postgres
	stacks   atomic.Int32
}

// Start builds the programs from the source at hand, and starts Postgres.
func Start(ctx context.Context, cfg Config) (_ *Rig, err error) {
	r := &Rig{Config: cfg}
	if r.dir, err = os.MkdirTemp("", "tender-bench-"); err != nil {
		return nil, err
	}
	if err = r.build(ctx); err == nil {
		r.postgres, err = startPostgres(ctx, filepath.Join(r.dir, "postgres"))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir))
	}
	return r, nil
}

// Postgres gives the version, and the settings that bear on durability.
func (r *Rig) Postgres() string { return r.postgres.description }

// Close stops Postgres, and deletes its data.
func (r *Rig) Close() error { return errors.Join(r.postgres.server.Stop(), os.RemoveAll(r.dir)) }

// WithStack calls work with a new Stack, which has an empty database and no program, and then
// removes that. The context of work ends if one of the stack's processes exits. Profiles bear the label.
func (r *Rig) WithStack(ctx context.Context, label string, work func(context.Context, *Stack) error) (err error) {
	s := &Stack{rig: r, name: fmt.Sprintf("%03d-%s", r.stacks.Add(1), label)}
	s.Dir = filepath.Join(r.dir, s.name)
	if err := os.Mkdir(s.Dir, 0o700); err != nil {
		return err
	}
	if s.Database, err = r.postgres.create(ctx, s.name); err != nil {
		return err
	}
	ctx, s.cancel = context.WithCancelCause(ctx)
	if err = work(ctx, s); !errors.Is(err, context.Cause(ctx)) {
		err = errors.Join(context.Cause(ctx), err) // a cancelled call seldom names the process that exited
	}
	s.cancel(nil)
	return errors.Join(err, s.close())
}

const (
	module   = "github.com/tender-scheduler/tender"
	programs = module + "/cmd/..."
)

func (r *Rig) build(ctx context.Context) (err error) {
	if r.Bin, err = filepath.Abs(r.Bin); err != nil {
		return err
	}
	args := []string{"build", "-o", r.Bin + "/"}
	if r.Profiles != "" {
		overlay, err := r.prepareProfiles(ctx)
		if err != nil {
			return err
		}
		args = append(args, "-overlay", overlay)
	}
	_, err = Output(exec.CommandContext(ctx, "go", append(args, programs, module+"/bench/echo")...))
	return err
}

// prepareProfiles returns an overlay that links package profiled into each program.
func (r *Rig) prepareProfiles(ctx context.Context) (overlay string, err error) {
	dirs, err := Output(exec.CommandContext(ctx, "go", "list", "-f", `{{if eq .Name "main"}}{{.Dir}}{{end}}`, programs))
	if err != nil {
		return "", err
	}
	source, overlay := filepath.Join(r.dir, "profiled.go"), filepath.Join(r.dir, "overlay.json")
	added := map[string]string{}
	for dir := range strings.Lines(dirs) {
		added[filepath.Join(strings.TrimSpace(dir), "profiled.go")] = source
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{added})
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(source, fmt.Appendf(nil, "package main\nimport _ %q\n", module+"/bench/rig/profiled"), 0o600); err != nil {
		return "", err
	}
	if err := os.WriteFile(overlay, text, 0o600); err != nil {
		return "", err
	}
	return overlay, os.MkdirAll(r.Profiles, 0o755)
}
