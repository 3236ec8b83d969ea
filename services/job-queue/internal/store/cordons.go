package store

import (
	"context"

	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

func readCordoned(ctx context.Context, q *db.Queries) (map[string]bool, error) {
	hostnames, err := q.CordonHostnames(ctx)
	cordoned := make(map[string]bool, len(hostnames))
	for _, hostname := range hostnames {
		cordoned[hostname] = true
	}
	return cordoned, err
}
