// Job-queue keeps Tender's jobs in Postgres and serves its API.
package main

import (
	"os"
	"path/filepath"

	"github.com/tender-scheduler/tender/cmd/internal/servers"
	"github.com/tender-scheduler/tender/internal/lineexec"
	"github.com/tender-scheduler/tender/internal/wrapper"
)

func main() {
	wrapper.RunIfAsked()
	if filepath.Base(os.Args[0]) == lineexec.Name {
		lineexec.Main(os.Args[1:])
	}
	servers.JobQueue()
}
