// Package lineexec is Tender's own executor. For each task it starts the job's command,
// gives it the task's lines and then EOF, and takes its output as their answers.
//
// Answers count only if the process exited with 0 and printed as many lines as it was
// given. Nothing is inferred from when it read or printed them.
package lineexec

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/tender-scheduler/tender/executor"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// Name is the file name under which Tender's binaries are this executor.
const Name = jobspec.ExecutorFile

// Main serves the agent that started this process, and exits. args are the command's
// program and arguments.
func Main(args []string) {
	if len(args) == 0 {
		fmt.Fprintf(os.Stderr, "usage: %s PROGRAM [ARGUMENT...]\n", Name)
		os.Exit(2)
	}
	// The children do the work. More threads would only wake one another for each task.
	runtime.GOMAXPROCS(1)
	err := executor.Run(context.Background(), executor.Config{
		Task: func(ctx context.Context, task executor.Task) ([]byte, error) { return runTask(ctx, args, task) },
	})
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", Name, err)
		os.Exit(1)
	}
	os.Exit(0)
}
