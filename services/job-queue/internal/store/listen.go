package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

const (
	eventsChannel = "tender_events"
	demandChannel = "tender_demand"
)

// Listen raises Events and Demand for the commits of every replica, until ctx or
// its connection ends.
func (s *Store) Listen(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+eventsChannel+"; LISTEN "+demandChannel); err != nil {
		return err
	}
	// Anything may have happened while nobody listened.
	s.Events.Raise()
	s.Demand.Raise()
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if notification.Channel == eventsChannel {
			s.Events.Raise()
		} else {
			s.Demand.Raise()
		}
	}
}
