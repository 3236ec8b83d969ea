package tasklog

import (
	"context"
	"errors"
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// keptBytes is how much a copy keeps of each end of a log.
const keptBytes = 1 << 20

var errEnough = errors.New("the head is full")

// Copy reads the head and the tail of a log.
func Copy(ctx context.Context, sandbox Sandbox, name string) (*controlv1.StoredLog, error) {
	log := &controlv1.StoredLog{}
	note := func(piece *tenderv1.ReadLogResponse) {
		log.AfterGap, log.RotatedFiles = log.GetAfterGap() || piece.GetAfterGap(), max(log.GetRotatedFiles(), piece.GetRotatedFiles())
	}
	err := NewReader(sandbox, name, 0, nil).SendRest(ctx, func(piece *tenderv1.ReadLogResponse) error {
		note(piece)
		if log.Head = append(log.Head, piece.GetData()...); len(log.GetHead()) > keptBytes {
			log.Head = log.GetHead()[:keptBytes]
			return errEnough
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		return log, err
	}
	rest := NewReader(sandbox, name, keptBytes, last(log.GetHead(), overlap))
	if err := rest.SkipToLast(ctx, keptBytes); err != nil {
		return nil, err
	}
	return log, rest.SendRest(ctx, func(piece *tenderv1.ReadLogResponse) error {
		note(piece)
		log.Tail = last(append(log.Tail, piece.GetData()...), keptBytes)
		log.Cut = max(piece.GetOffset()+int64(len(piece.GetData())-len(log.GetTail()))-keptBytes, 0)
		return nil
	})
}

// storedPieceBytes is the size of the pieces that a copy is sent in.
const storedPieceBytes = 64 << 10

// SendCopy sends what a request asks for of a log's copy, from offset on.
func SendCopy(log *controlv1.StoredLog, offset, lastBytes int64, send func(*tenderv1.ReadLogResponse) error) error {
	head := int64(len(log.GetHead()))
	tail := head + log.GetCut()
	if end := tail + int64(len(log.GetTail())); lastBytes > 0 {
		offset = max(offset, end-lastBytes)
	}
	next := &tenderv1.ReadLogResponse{Offset: offset, AfterGap: log.GetAfterGap() && offset == 0, RotatedFiles: log.GetRotatedFiles()}
	for _, part := range []struct {
		at   int64
		data []byte
	}{{0, log.GetHead()}, {tail, log.GetTail()}} {
		if next.GetOffset() < part.at {
			next.Offset, next.Cut, next.AfterGap = part.at, part.at-next.GetOffset(), true
		}
		for next.Data = range slices.Chunk(part.data[min(next.GetOffset()-part.at, int64(len(part.data))):], storedPieceBytes) {
			if err := send(next); err != nil {
				return err
			}
			next = &tenderv1.ReadLogResponse{Offset: next.GetOffset() + int64(len(next.GetData())), RotatedFiles: log.GetRotatedFiles()}
		}
	}
	return nil
}
