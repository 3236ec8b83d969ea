// Package rig runs Postgres and Tender's programs as separate processes on loopback,
// and reads what they cost from Linux's /proc.
package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
)

// Config says where a Rig keeps what outlasts it.
type Config struct {
	// Bin is the directory to build the programs into.
	Bin string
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
	sites    atomic.Int32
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

// Close stops Postgres, and deletes its data. Close each Site first.
func (r *Rig) Close() error { return errors.Join(r.postgres.stop(), os.RemoveAll(r.dir)) }

// NewSite makes a Site with an empty database and no program. Its profiles bear the label.
func (r *Rig) NewSite(ctx context.Context, label string) (*Site, error) {
	s := &Site{rig: r, name: fmt.Sprintf("%03d-%s", r.sites.Add(1), label), crashed: make(chan error, 1)}
	s.Dir = filepath.Join(r.dir, s.name)
	if err := os.Mkdir(s.Dir, 0o700); err != nil {
		return nil, err
	}
	var err error
	s.Database, err = r.postgres.create(ctx, s.name)
	return s, err
}
