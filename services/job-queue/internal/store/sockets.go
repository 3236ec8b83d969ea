package store

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// sockets are the pools' connections, by server. A primary that is replaced may never close
// its own, and the calls that wait on them would keep others from the locks.
type sockets struct {
	serverStarts sync.Map // by net.Conn

	mu sync.Mutex
	// passedOver are the addresses that came before the primary's, for as long as Listen is connected to that.
	passedOver []string
}

// findPrimary connects, and has the pools skip the addresses that failed until forget is called.
// A host that is down would otherwise cost each new connection a timeout.
func (s *sockets) findPrimary(ctx context.Context, config *pgx.ConnConfig) (_ *pgx.Conn, forget func(), _ error) {
	var tried []string
	dialled := map[net.Conn]string{} // The primary's need not be the last: pgx also dials to cancel what has timed out.
	noting := config.Copy()
	noting.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := config.DialFunc(ctx, network, address)
		s.mu.Lock()
		defer s.mu.Unlock()
		tried, dialled[socket] = append(tried, address), address
		return socket, err
	}
	conn, err := pgx.ConnectConfig(ctx, noting)
	if err != nil {
		return nil, nil, err
	}
	socket := conn.PgConn().Conn()
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passedOver = slices.DeleteFunc(slices.Clone(tried), func(address string) bool { return address == dialled[socket] })
	return conn, func() { s.mu.Lock(); s.passedOver = nil; s.mu.Unlock() }, nil
}

// dialer gives a socket a deadline, which add lifts. So it bounds the request to cancel that pgx sends
// for a broken connection, which would keep that one's place in its pool for 15 s.
func (s *sockets) dialer(dial pgconn.DialFunc, timeout time.Duration) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		s.mu.Lock()
		skip := slices.Contains(s.passedOver, address)
		s.mu.Unlock()
		if skip {
			return nil, errors.New("another host is the primary")
		}
		deadline := time.Now().Add(timeout)
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return conn, conn.SetDeadline(deadline)
	}
}

func (s *sockets) add(ctx context.Context, conn *pgx.Conn) error {
	found, err := readSession(ctx, conn.PgConn())
	if err != nil {
		return err
	}
	s.serverStarts.Store(conn.PgConn().Conn(), found.serverStart)
	return conn.PgConn().Conn().SetDeadline(time.Time{})
}

func (s *sockets) remove(conn *pgx.Conn) { s.serverStarts.Delete(conn.PgConn().Conn()) }

// follow closes those to any other server than the primary, and reports whether there were any.
func (s *sockets) follow(primary session) (closed bool) {
	for conn, serverStart := range s.serverStarts.Range {
		if serverStart != primary.serverStart {
			conn.(net.Conn).Close()
			closed = true
		}
	}
	return closed
}
