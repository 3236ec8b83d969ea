// Command echo is a shared executor that does nothing: each task's result is its input.
package main

import (
	"context"
	"log"

	"github.com/tender-scheduler/tender/executor"
)

func main() {
	echo := func(_ context.Context, task executor.Task) ([]byte, error) { return task.Input, nil }
	if err := executor.Run(context.Background(), executor.Config{Task: echo}); err != nil {
		log.Fatal(err)
	}
}
