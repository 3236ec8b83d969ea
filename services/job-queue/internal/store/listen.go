package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	eventsChannel   = "tender_events"
	demandChannel   = "tender_demand"
	messagesChannel = "tender_messages"
	sweepsChannel   = "tender_sweeps"
	quietSpell      = 15 * time.Second
)

// Listen raises Events, Demand, Messages and Sweeps for the commits of every replica, until ctx or
// its connection ends.
func (s *Store) Listen(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+eventsChannel+"; LISTEN "+demandChannel+"; LISTEN "+messagesChannel+"; LISTEN "+sweepsChannel); err != nil {
		return err
	}
	// Anything may have happened while nobody listened.
	s.Events.Raise()
	s.Demand.Raise()
	s.Messages.Raise()
	s.Sweeps.Raise()
	for {
		switch channel, err := nextNotification(ctx, conn); {
		case err != nil:
			return err
		case channel == eventsChannel:
			s.Events.Raise()
		case channel == demandChannel:
			s.Demand.Raise()
		case channel == messagesChannel:
			s.Messages.Raise()
		case channel == sweepsChannel:
			s.Sweeps.Raise()
		}
	}
}

// nextNotification returns no channel after a quiet spell, if the connection lives.
func nextNotification(ctx context.Context, conn *pgx.Conn) (channel string, err error) {
	wait, cancel := context.WithTimeout(ctx, quietSpell)
	defer cancel()
	notification, err := conn.WaitForNotification(wait)
	if err == nil {
		return notification.Channel, nil
	} else if wait.Err() == nil {
		return "", err
	}
	ping, cancel := context.WithTimeout(ctx, quietSpell)
	defer cancel()
	return "", conn.Ping(ping)
}
