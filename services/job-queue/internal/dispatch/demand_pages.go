package dispatch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// A page has about linesPerPage that have changed and, during a listing, as many more.
const linesPerPage = 2000

// turnPage returns the lines that follow a cursor, and gives resp the next cursor and the cordons. It begins a listing of all
// lines unless it can tell which have changed. The changes go on beside a listing, or a long one could never catch up with them.
func turnPage(ctx context.Context, q *db.Queries, from *controlv1.DemandCursor, settings []byte, resp *controlv1.GetDemandResponse) ([]int64, error) {
	sameSettings := bytes.Equal(from.GetSettings(), settings)
	changes, err := q.DemandChanges(ctx, db.DemandChangesParams{Ring: store.DemandRing, After: from.GetVersion(), Wanted: sameSettings, PageSize: linesPerPage})
	if err != nil {
		return nil, err
	}
	behind := changes.Version - from.GetVersion()
	resp.Cordoned, resp.ReplacesAll = changes.Cordoned, !sameSettings || behind < 0 || behind > store.DemandRing
	if resp.GetReplacesAll() {
		changes.Lines, changes.Through, from = nil, changes.Version, &controlv1.DemandCursor{NextLine: new(int64(math.MinInt64))}
	}
	resp.Cursor = &controlv1.DemandCursor{Version: changes.Through, Settings: settings}
	var listed []int64
	if from.NextLine != nil {
		listed, err = q.DemandLines(ctx, linesPerPage+1, from.GetNextLine())
	}
	if len(listed) > linesPerPage {
		listed, resp.Cursor.NextLine = listed[:linesPerPage], new(listed[linesPerPage])
	}
	resp.More = resp.Cursor.NextLine != nil || changes.Through < changes.Version
	return append(changes.Lines, listed...), err
}

func hashSettings(queues []*controlv1.QueueRules, paused map[string]bool, readableKeys []string) []byte {
	hash := sha256.New()
	for _, queue := range queues {
		encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(queue) // An error would come again when it is sent.
		fmt.Fprintf(hash, "%q %t ", encoded, paused[queue.GetName()])
	}
	fmt.Fprintf(hash, "%q", readableKeys)
	return hash.Sum(nil)
}
