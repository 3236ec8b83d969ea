// Tender submits and follows jobs, and runs all of Tender on one machine.
package main

import (
	"os"

	"github.com/tender-scheduler/tender/internal/cli"
	"github.com/tender-scheduler/tender/internal/daemon"
)

func main() {
	os.Exit(cli.Run(daemon.Interruptible(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
