package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

const (
	module   = "github.com/tender-scheduler/tender"
	programs = module + "/cmd/..."
)

// build uses the race detector if this program does, so that a test compiles nothing twice.
func (r *Rig) build(ctx context.Context) (err error) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if r.Bin, err = filepath.Abs(r.Bin); err != nil {
		return err
	}
	args := []string{"build", fmt.Sprint("-race=", race), "-o", r.Bin + "/"}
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
	dirs, err := Output(exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", programs))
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
