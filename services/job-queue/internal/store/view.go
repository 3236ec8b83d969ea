package store

import (
	"context"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// PutView replaces the view. Scheduling does not read it, so it takes no turn.
func (s *Store) PutView(ctx context.Context, epoch int64, view *controlv1.View) error {
	encoded, err := proto.Marshal(view)
	if err != nil {
		return err
	}
	return deposedUnless(db.New(s.pool).ViewPut(ctx, append([]byte{}, encoded...), epoch))
}
