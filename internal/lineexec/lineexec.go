// Package lineexec is Tender's own executor. It keeps a job's command running, writes
// each line of a task's input to it, and reads one line back.
package lineexec

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/tender-scheduler/tender/executor"
)

// Name is the file name under which Tender's binaries are this executor.
const Name = "tender-executor"

// Main serves the agent that started this process, and exits. args are the command's
// program and arguments.
func Main(args []string) {
	if len(args) == 0 {
		fmt.Fprintf(os.Stderr, "usage: %s PROGRAM [ARGUMENT...]\n", Name)
		os.Exit(2)
	}
	// The children do the work. More threads would only wake one another for each task.
	runtime.GOMAXPROCS(1)
	c := &command{args: args}
	err := executor.Run(context.Background(), executor.Config{Task: c.runTask})
	c.close()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", Name, err)
		os.Exit(1)
	}
	os.Exit(0)
}
