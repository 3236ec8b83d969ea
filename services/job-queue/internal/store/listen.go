package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tender-scheduler/tender/services/job-queue/internal/wake"
)

const (
	eventsChannel    = "tender_events"
	demandChannel    = "tender_demand"
	messagesChannel  = "tender_messages"
	sweepsChannel    = "tender_sweeps"
	schedulesChannel = "tender_schedules"
	schemaChannel    = "tender_schema" // notified by each migration
	// The listening connection is tested each checkInterval, which is how an idle replica learns of a switchover.
	checkInterval, checkTimeout = time.Second, 2 * time.Second
)

// Listen raises the Store's signals for the commits of every replica, until ctx ends or its
// server is no longer the primary. It is ErrOutdated once a newer release has migrated the schema.
func (s *Store) Listen(ctx context.Context) error {
	conn, forget, err := s.sockets.findPrimary(ctx, s.unpooled)
	if err != nil {
		return err
	}
	defer forget()
	defer conn.Close(ctx)
	began, err := s.checkPrimary(ctx, conn)
	if err != nil {
		return err
	}
	if s.sockets.follow(began) {
		s.resetPools()
	}
	signals := map[string]*wake.Signal{
		eventsChannel: &s.Events, demandChannel: &s.Demand, messagesChannel: &s.Messages, sweepsChannel: &s.Sweeps, schedulesChannel: &s.Schedules,
	}
	if _, err := conn.Exec(ctx, "LISTEN "+strings.Join(append(slices.Collect(maps.Keys(signals)), schemaChannel), "; LISTEN ")); err != nil {
		return err
	}
	// Anything may have happened while nobody listened.
	for _, signal := range signals {
		signal.Raise()
	}
	for err = checkSchema(ctx, conn); err == nil; {
		if err = relayNotifications(ctx, conn, signals); err != nil {
			break
		}
		var now session
		if now, err = s.checkPrimary(ctx, conn); err == nil && now != began {
			err = errPooled
		}
	}
	return err
}

// relayNotifications returns after checkInterval.
func relayNotifications(ctx context.Context, conn *pgx.Conn, signals map[string]*wake.Signal) error {
	wait, cancel := context.WithTimeout(ctx, checkInterval)
	defer cancel()
	for {
		switch notification, err := conn.WaitForNotification(wait); {
		case err != nil && wait.Err() != nil:
			return ctx.Err()
		case err != nil:
			return err
		case signals[notification.Channel] != nil:
			signals[notification.Channel].Raise()
		default:
			if err := checkSchema(ctx, conn); err != nil {
				return err
			}
		}
	}
}

// checkPrimary empties the pools if the server has been made read-only, since another may then be the primary.
func (s *Store) checkPrimary(ctx context.Context, conn *pgx.Conn) (session, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found, err := readSession(ctx, conn.PgConn())
	if found.readOnly {
		s.resetPools()
		err = errReadOnly
	}
	return found, err
}
