package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// owner keeps a pool, and hands its workers numbers.
type owner struct {
	most     int
	loopback bool

	tender *client.Client
	pool   string
	// numbers has no buffer, so a send succeeds at once only if a worker is idle.
	numbers    chan int
	unanswered sync.WaitGroup
}

func (o *owner) run(ctx context.Context, server string) (err error) {
	if o.tender, err = client.New(server, client.WithToken(os.Getenv("TENDER_TOKEN"))); err != nil {
		return err
	}
	defer o.tender.Close()
	if err := o.create(ctx); err != nil {
		return err
	}
	o.numbers = make(chan int)
	ended := make(chan error, 2)
	go func() { ended <- o.watch(ctx) }()
	go func() { ended <- o.feed(ctx) }()
	err = <-ended
	_, notDeleted := o.tender.Pools.DeletePool(context.WithoutCancel(ctx), &tenderv1.DeletePoolRequest{Id: o.pool})
	return errors.Join(err, notDeleted)
}

// create makes an empty pool whose workers are this program.
func (o *owner) create(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	upload, err := o.tender.UploadFiles(ctx, program)
	if err != nil {
		return err
	}
	pool, err := o.tender.CreatePool(ctx, &tenderv1.JobSpec{
		Name:      "primes",
		Args:      []string{"./" + filepath.Base(program), "-serve-on", o.reach("{{HOSTNAME}}")},
		Uploads:   []string{upload.GetId()},
		Resources: &tenderv1.Resources{Cpus: new(0.5), Memory: "256MiB", Ports: 1},
		// If this program is killed, its workers follow within the lease.
		Pool: &tenderv1.PoolSpec{Workers: new(int32(0)), Lease: durationpb.New(30 * time.Second)},
	})
	o.pool = pool.GetJob().GetId()
	return err
}

func (o *owner) reach(hostname string) string {
	if o.loopback {
		return "127.0.0.1"
	}
	return hostname
}

// feed returns once every number of standard input has its answer.
func (o *owner) feed(ctx context.Context) error {
	words := bufio.NewScanner(os.Stdin)
	words.Split(bufio.ScanWords)
	for size := int32(0); words.Scan(); {
		n, err := parseNumber(words.Text())
		if err != nil {
			return err
		}
		o.unanswered.Add(1)
		select {
		case o.numbers <- n:
			continue
		default:
		}
		if size == 0 || int(size) < o.most {
			size++
			if _, err := o.tender.Pools.ResizePool(ctx, &tenderv1.ResizePoolRequest{Id: o.pool, Workers: &size}); err != nil {
				return err
			}
			log.Printf("pool %s grows to %d", o.pool, size)
		}
		go func() { o.numbers <- n }()
	}
	o.unanswered.Wait()
	return words.Err()
}

// watch employs each worker from its start to its removal, and keeps the lease.
func (o *owner) watch(ctx context.Context) error {
	dismiss := map[string]context.CancelFunc{}
	for event, err := range o.tender.WatchPool(ctx, &tenderv1.WatchPoolRequest{Id: o.pool, Renew: true}) {
		if err != nil {
			return err
		}
		id, attempt := event.GetWorker().GetId(), event.GetWorker().GetAttempt()
		if event.GetType() == tenderv1.PoolEventType_POOL_EVENT_TYPE_WORKER_STARTED {
			log.Printf("worker %s started on %s", id, attempt.GetHostname())
			employed, cancel := context.WithCancel(ctx)
			dismiss[id] = cancel
			go o.employ(employed, id, net.JoinHostPort(o.reach(attempt.GetHostname()), fmt.Sprint(attempt.GetPorts()[0])))
		} else if event.GetType() == tenderv1.PoolEventType_POOL_EVENT_TYPE_WORKER_REMOVED && dismiss[id] != nil {
			log.Printf("worker %s is gone: %s", id, attempt.GetReason())
			dismiss[id]()
			delete(dismiss, id)
		}
	}
	return errors.New("the pool has ended before its work")
}

// employ keeps one worker busy. A worker that has only just started may not listen
// yet, and one that has died is not yet removed, so a failure is no reason to stop.
func (o *owner) employ(ctx context.Context, worker, address string) {
	for {
		select {
		case <-ctx.Done():
			return
		case n := <-o.numbers:
			if count, err := ask(ctx, address, n); err == nil {
				fmt.Printf("%s primes below %d, says %s\n", count, n, worker)
				o.unanswered.Done()
			} else {
				log.Printf("worker %s did not answer %d, which goes back", worker, n)
				go func() { o.numbers <- n }()
				time.Sleep(200 * time.Millisecond)
			}
		}
	}
}

func ask(ctx context.Context, address string, n int) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s/primes/%d", address, n), http.NoBody)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(resp.Status)
	}
	return io.ReadAll(resp.Body)
}
