package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// server is a running tender dev, with a private Postgres and one agent.
type server struct {
	binary, address string
	dev             *exec.Cmd
}

func startServer(ctx context.Context, binary string, slots int, tick time.Duration) (*server, error) {
	// stop ends it, since a kill would leave its database and sandboxes behind.
	dev := command(context.WithoutCancel(ctx), binary, "dev", "--listen", "127.0.0.1:0", "--log-level", "warn",
		"--agent", fmt.Sprintf("cpus:%d;mem:%d", slots, slots*1024), "--allocation-interval", tick.String())
	dev.Stderr = os.Stderr
	stdout, err := dev.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := dev.Start(); err != nil {
		return nil, err
	}
	s := &server{binary: binary, dev: dev}
	if _, err := fmt.Fscanf(bufio.NewReader(stdout), "Tender is ready at %s", &s.address); err != nil {
		return nil, errors.Join(fmt.Errorf("tender dev did not start: %w", err), s.stop())
	}
	s.address = strings.TrimSuffix(s.address, ".")
	return s, nil
}

func (s *server) stop() error {
	return errors.Join(s.dev.Process.Signal(syscall.SIGTERM), s.dev.Wait())
}

// call runs a client command, and returns its stdout.
func (s *server) call(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := command(ctx, s.binary, args...)
	cmd.Env = append(cmd.Env, "TENDER_SERVER="+s.address)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("tender %s: %w\n%s", args[0], err, &stderr)
	}
	return string(stdout), nil
}

// command drops the caller's settings, which could name a real database or cluster.
func command(ctx context.Context, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TENDER_") })
	return cmd
}
