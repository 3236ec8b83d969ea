// Tender submits and follows jobs, and runs all of Tender on one machine.
package main

import (
	"os"
	"path/filepath"

	"github.com/tender-scheduler/tender/cmd/internal/servers"
	"github.com/tender-scheduler/tender/cmd/tender/internal/cli"
	"github.com/tender-scheduler/tender/internal/lineexec"
	"github.com/tender-scheduler/tender/internal/platform/daemon"
	"github.com/tender-scheduler/tender/internal/wrapper"
)

func main() {
	wrapper.RunIfAsked()
	switch filepath.Base(os.Args[0]) {
	case lineexec.Name:
		lineexec.Main(os.Args[1:])
	// It holds the services anyway, so the image links their names to it.
	case "job-queue":
		servers.JobQueue()
	case "launcher":
		servers.Launcher()
	case "offer-broker":
		servers.OfferBroker()
	default:
		os.Exit(cli.Run(daemon.Interruptible(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
}
