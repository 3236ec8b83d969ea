// Package webhooks sends the deliveries that the store keeps to the webhooks that an admin has defined.
// It takes none of the store's locks, and each webhook has a goroutine of its own, so a slow one holds nothing up.
package webhooks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

const (
	// A delivery that fails is due again after firstWait, which doubles up to longestWait.
	firstWait, longestWait = time.Second, 10 * time.Minute
	// deliveryLife outlasts a weekend.
	deliveryLife = 72 * time.Hour
	// lease is how long no other replica takes a delivery that is being sent.
	lease        = 3 * postTimeout
	expiredBatch = 100
)

// Service is one replica's sender, and its WebhookService.
type Service struct {
	tenderv1.UnimplementedWebhookServiceServer
	store  *store.Store
	file   *File
	log    *slog.Logger
	client *http.Client

	busy    sync.Map // the names of the webhooks that have a goroutine
	senders sync.WaitGroup
	life    context.Context
	stop    context.CancelFunc
}

// New makes a service, which its caller must close.
func New(s *store.Store, file *File, log *slog.Logger) *Service {
	life, stop := context.WithCancel(context.Background())
	return &Service{store: s, file: file, log: log, client: newClient(), life: life, stop: stop}
}

// Close leaves what is being sent to be sent again.
func (s *Service) Close() {
	s.stop()
	s.senders.Wait()
	s.client.CloseIdleConnections()
}

// SendDue starts to send the deliveries that are due, and does not wait for that.
func (s *Service) SendDue(ctx context.Context) (more bool, err error) {
	names := slices.Collect(maps.Keys(s.file.byName.Get()))
	if len(names) > 0 {
		names, err = s.store.Queries().DeliveryListDueWebhooks(ctx, names)
	}
	for _, name := range names {
		if _, busy := s.busy.LoadOrStore(name, true); !busy {
			s.senders.Go(func() {
				defer s.busy.Delete(name)
				for s.sendNext(name) {
				}
			})
		}
	}
	return false, err
}

// sendNext reports whether the webhook took a delivery. One that does not is left alone until the next SendDue.
func (s *Service) sendNext(name string) bool {
	hook, defined := s.file.byName.Get()[name]
	if !defined {
		return false
	}
	ctx, cancel := context.WithTimeout(s.life, lease)
	defer cancel()
	q := s.store.Queries()
	delivery, err := q.DeliveryTake(ctx, lease, name)
	if err == nil {
		var notice tenderv1.Notice
		if err = proto.Unmarshal(delivery.Notice, &notice); err == nil {
			err = hook.post(ctx, s.client, delivery.ID.String(), &notice)
		}
		if err == nil {
			err = q.DeliveryDelete(ctx, delivery.ID)
		} else {
			wait := min(firstWait<<min(delivery.Tries-1, 30), longestWait)
			err = errors.Join(err, q.DeliveryPostpone(ctx, wait, fmt.Sprintf("%.300s", strings.ToValidUTF8(err.Error(), "?")), delivery.ID))
		}
	}
	if err != nil && !errors.Is(err, pgx.ErrNoRows) && s.life.Err() == nil && delivery.Tries <= 1 {
		s.log.Warn("cannot deliver a notice yet", "webhook", name, "error", err)
	}
	return err == nil
}

// Expire gives up some deliveries that have waited for deliveryLife, and reports whether there may be more.
func (s *Service) Expire(ctx context.Context) (more bool, _ error) {
	rows, err := s.store.Queries().DeliveryExpire(ctx, deliveryLife, expiredBatch)
	for _, row := range rows {
		var notice tenderv1.Notice
		_ = proto.Unmarshal(row.Notice, &notice) // Damage would be the row's error.
		s.log.Error("gave up a delivery", "webhook", row.Webhook, "notice", chatText(&notice, ""), "error", row.Error)
	}
	return len(rows) == expiredBatch, err
}
