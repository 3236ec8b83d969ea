package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/dial"
)

// A burden begins to load a job-queue. What it leaves open ends with ctx.
type burden struct {
	what  string
	begin func(ctx context.Context, stack *rig.Stack) error
}

func (b *bench) burdens() []burden {
	pattern := `{"attribute": "a", "like": "(` + strings.Repeat("a?b?", 125) + `){999}"}`
	merges := []string{"x-0: &m0 {name: a}"}
	for depth := 1; depth <= 8; depth++ {
		merges = append(merges, fmt.Sprintf("x-%d: &m%d {<<: [%s]}", depth, depth, repeated(fmt.Sprint("*m", depth-1), 13)))
	}
	aliases := fmt.Sprintf("x-s: &s {command: x, constraints: [%s]}\nspecs: [%s]", repeated("{}", 600), repeated("*s", 600))
	letters, values, watchers := b.scaled(1_000_000), b.scaled(399_000), b.scaled(1000)
	return []burden{
		{"8 specs of 32 patterns that repeat", posting(8, "/v1/jobs", `{"command": "x", "constraints": [`+repeated(pattern, 32)+"]}")},
		{"8 bodies of nested merge keys", posting(8, "/v1/jobs", strings.Join(merges, "\n")+"\n<<: *m8")},
		{"8 bodies of 4 KB whose aliases make 360,000 messages", posting(b.scaled(8), "/v1/jobs:batchSubmit", aliases)},
		{"8 bodies of " + score.Count(letters) + " one-letter `args`", posting(8, "/v1/jobs", `{"args": [`+repeated(`"a"`, letters)+"]}")},
		{"8 bodies of " + score.Count(values) + " one-letter `args`", posting(8, "/v1/jobs", `{"args": [`+repeated(`"a"`, values)+"]}")},
		{"8 gRPC requests of " + score.Count(letters) + " one-letter `args`", submitting(8, &tenderv1.JobSpec{Args: strings.Split(strings.Repeat("a", letters), "")})},
		{"16 uploads that stall", stalling(16, "POST /v1/uploads", "Content-Length: 4000000\r\n\r\n{")},
		{"100 bodies that stall", stalling(b.scaled(100), "POST /v1/jobs", "Content-Length: 4000000\r\n\r\n{")},
		{score.Count(watchers) + " watchers that read nothing", b.afterEvents(notReading(watchers))},
		{score.Count(watchers) + " watchers over REST that read nothing", b.afterEvents(stalling(watchers, "GET /v1/events", "\r\n"))},
	}
}

func repeated(item string, times int) string { return strings.Repeat(item+",", times-1) + item }

// costly measures the job-queue's peak memory under each burden, beside which another user must be served.
func (b *bench) costly(ctx context.Context) error {
	for _, load := range b.burdens() {
		readings, err := alternate(ctx, b, side[peaks]{load.what, func(ctx context.Context, stack *rig.Stack) (peaks, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			if err := stack.StartJobQueue(ctx); err != nil {
				return nil, err
			}
			if err := load.begin(ctx, stack); err != nil {
				return nil, err
			}
			if _, err := stack.Client.UploadInputs(ctx, func(yield func([]byte, error) bool) { yield([]byte("x"), nil) }); err != nil {
				return nil, err
			}
			if _, err := stack.Client.Submit(ctx, noOps(1)); err != nil {
				return nil, err
			}
			return stack.PeakMemory()
		}})
		if err != nil {
			return err
		}
		b.add(score.Figure{
			Name: "Memory with " + load.what, What: "Peak memory of the job-queue, with " + load.what,
			Unit: score.Mebibytes, Rounds: each(readings[0], peakOf(rig.JobQueue)), Goal: memoryGoal,
		})
	}
	return nil
}

func atOnce(times int, call func() error) error {
	var group errgroup.Group
	for range times {
		group.Go(call)
	}
	return group.Wait()
}

// posting sends a body that must be refused, or asked to wait.
func posting(times int, path, body string) func(context.Context, *rig.Stack) error {
	return func(ctx context.Context, stack *rig.Stack) error {
		return atOnce(times, func() error {
			req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+stack.Address+path, strings.NewReader(body))
			if err != nil {
				return err
			}
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			reply, err := io.ReadAll(resp.Body)
			if resp.StatusCode >= http.StatusInternalServerError {
				return fmt.Errorf("%s: %.200s", resp.Status, reply)
			}
			return err
		})
	}
}

func submitting(times int, spec *tenderv1.JobSpec) func(context.Context, *rig.Stack) error {
	return func(ctx context.Context, stack *rig.Stack) error {
		return atOnce(times, func() error {
			if _, err := stack.Client.Submit(ctx, spec); status.Code(err) != codes.InvalidArgument {
				return err
			}
			return nil
		})
	}
}

// stalling begins REST calls, and then neither sends nor reads.
func stalling(times int, call, rest string) func(context.Context, *rig.Stack) error {
	return func(ctx context.Context, stack *rig.Stack) error {
		for range times {
			conn, err := net.Dial("tcp", stack.Address)
			if err != nil {
				return err
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			if err := conn.(*net.TCPConn).SetReadBuffer(streamWindow); err != nil { // left to grow, it would take in megabytes
				return err
			}
			if _, err := fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\n%s", call, rest); err != nil {
				return err
			}
		}
		return nil
	}
}

func notReading(watchers int) func(context.Context, *rig.Stack) error {
	return func(ctx context.Context, stack *rig.Stack) error {
		for range watchers {
			conn, err := dial.Any(stack.Address, grpc.WithInitialWindowSize(streamWindow))
			if err != nil {
				return err
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			if _, err := tenderv1.NewEventServiceClient(conn).WatchEvents(ctx, &tenderv1.WatchEventsRequest{}); err != nil {
				return err
			}
		}
		return nil
	}
}

// afterEvents gives watchers more events than their windows and sockets hold, and waits until the job-queue can send no more.
func (b *bench) afterEvents(watch func(context.Context, *rig.Stack) error) func(context.Context, *rig.Stack) error {
	return func(ctx context.Context, stack *rig.Stack) error {
		if _, err := submitAll(ctx, stack, b.scaled(30_000), func(int) *tenderv1.JobSpec { return noOps(1) }); err != nil {
			return err
		}
		if err := watch(ctx, stack); err != nil {
			return err
		}
		return rig.Await(ctx, func() (idle bool, _ error) {
			usage, err := stack.Measure(ctx, func() error { return rig.Pause(ctx, b.scaledTime(time.Second)) })
			return usage.CPU[rig.JobQueue] < usage.Wall/10, err
		})
	}
}
