package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/executor"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// probeArg makes the test binary a shared executor.
const probeArg = "probe-executor"

// probe is a job's `executor` field. Tasks with no input go into the ledger that args names.
func probe(fields string, args ...string) string {
	return fmt.Sprintf(`executor: {args: [%s], %s}`, strings.Join(append([]string{testkit.Must(os.Executable()), probeArg}, args...), ", "), fields)
}

func runProbe() int {
	err := executor.Run(context.Background(), executor.Config{
		Task: probeTask,
		Message: func(ctx context.Context, e *executor.Executor, data []byte) {
			_ = e.Send(ctx, append([]byte("heard "), data...)) // the test asks again
		},
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// probeTask does what its input says.
func probeTask(ctx context.Context, task executor.Task) ([]byte, error) {
	verb, object, _ := strings.Cut(string(task.Input), " ")
	switch verb {
	case "":
		return enterInLedger(task, os.Args[2])
	case "who":
		fmt.Println("asked who")
		return fmt.Appendf(nil, "%d %s %s", os.Getpid(), task.Executor.Data, os.Getenv("COLOUR")), nil
	case "fill":
		return []byte(strings.Repeat(object, executor.MaxResultSize/len(object))), nil
	case "fail":
		return nil, errors.New(object)
	case "exit-once":
		if task.Attempt == 1 {
			os.Exit(7)
		}
	case "exit":
		os.Exit(7)
	case "await":
		return []byte("released"), announceAndAwait(ctx, object)
	}
	return task.Input, nil
}

// announceAndAwait writes the file pid in dir, and waits for the file go.
func announceAndAwait(ctx context.Context, dir string) error {
	if err := os.WriteFile(dir+"/pid", fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if _, err := os.Stat(dir + "/go"); err == nil {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	return ctx.Err()
}

// enterInLedger has its line for a result.
func enterInLedger(task executor.Task, ledger string) ([]byte, error) {
	file, err := os.OpenFile(ledger, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	line := fmt.Appendln(nil, task.JobID, task.Index, task.Attempt)
	_, err = file.Write(line)
	unit := 100 * time.Millisecond
	if string(task.Executor.Data) == "tiny" {
		unit = 4 * time.Millisecond
	}
	time.Sleep(time.Duration(task.Index%4) * unit)
	return line, errors.Join(err, file.Close())
}
