// Proofofwork is a shared executor. For each input it finds the first number that,
// appended to it, gives a SHA-256 hash with a certain prefix. job.yaml runs it.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log"
	"strconv"
	"strings"

	"github.com/tender-scheduler/tender/executor"
)

func main() {
	if err := executor.Run(context.Background(), executor.Config{Task: search}); err != nil {
		log.Fatal(err)
	}
}

func search(ctx context.Context, task executor.Task) ([]byte, error) {
	prefix := string(task.Executor.Data)
	if strings.Trim(prefix, "0123456789abcdef") != "" {
		return nil, fmt.Errorf("no hash starts with %q: give executor.data hexadecimal digits in lower case", prefix)
	}
	// An attempt that timed out has left the number that it had reached.
	n, _ := strconv.Atoi(string(task.Partial))
	for ; ctx.Err() == nil; n++ {
		text := fmt.Appendf(nil, "%s %d", task.Input, n)
		if hash := sha256.Sum256(text); strings.HasPrefix(hex.EncodeToString(hash[:]), prefix) {
			return text, nil
		}
	}
	return []byte(strconv.Itoa(n)), ctx.Err()
}
