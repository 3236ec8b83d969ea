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

// A page has linesPerPage of all lines, or the lines that versionsPerPage transactions have changed.
const linesPerPage, versionsPerPage = 2000, 16

// turnPage returns the lines that follow a cursor, and gives resp the next cursor and the cordons.
// It lists all lines unless it can tell which have changed.
func turnPage(ctx context.Context, q *db.Queries, from *controlv1.DemandCursor, settings []byte, resp *controlv1.GetDemandResponse) (lines []int64, _ error) {
	resp.ReplacesAll = !bytes.Equal(from.GetSettings(), settings)
	listing, versions := resp.ReplacesAll || from.NextLine != nil, int64(versionsPerPage)
	if listing {
		versions = 0
	}
	now, err := q.DemandChanges(ctx, store.DemandRing, from.GetVersion()+1, from.GetVersion()+versions)
	if err != nil {
		return nil, err
	}
	if behind := now.Version - from.GetVersion(); !listing && (behind < 0 || behind > store.DemandRing) {
		listing, resp.ReplacesAll = true, true
	}
	next := &controlv1.DemandCursor{Version: min(from.GetVersion()+versions, now.Version), Settings: settings}
	first := from.GetNextLine()
	if lines = now.Lines; resp.ReplacesAll {
		next.Version, first = now.Version, math.MinInt64
	}
	if listing {
		if lines, err = q.DemandLines(ctx, linesPerPage+1, first); len(lines) > linesPerPage {
			lines, next.NextLine = lines[:linesPerPage], new(lines[linesPerPage])
		}
	}
	resp.Cordoned, resp.Cursor, resp.More = now.Cordoned, next, next.NextLine != nil || next.Version < now.Version
	return lines, err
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
