// Tender submits and follows jobs, and runs all of Tender on one machine.
package main

import (
	"os"
	"path/filepath"

	"github.com/tender-scheduler/tender/internal/cli"
	"github.com/tender-scheduler/tender/internal/daemon"
	"github.com/tender-scheduler/tender/internal/lineexec"
)

func main() {
	if filepath.Base(os.Args[0]) == lineexec.Name {
		lineexec.Main(os.Args[1:])
	}
	os.Exit(cli.Run(daemon.Interruptible(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
