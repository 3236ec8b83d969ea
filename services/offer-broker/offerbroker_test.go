package offerbroker_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/local/localcluster"
	"github.com/tender-scheduler/tender/internal/platform/dial"
	"github.com/tender-scheduler/tender/internal/testing/mesostap"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	offerbroker "github.com/tender-scheduler/tender/services/offer-broker"
)

func startCluster(t *testing.T, cfg localcluster.Config, agents ...string) (address string) {
	t.Helper()
	t.Parallel()
	cfg.Dir = t.TempDir()
	for _, agent := range agents {
		cfg.Agents = append(cfg.Agents, testkit.Must(localcluster.ParseAgent(agent)))
	}
	listener := testkit.Listen(t)
	testkit.Background(t, func(ctx context.Context) error { return localcluster.Run(ctx, listener, cfg) })
	return listener.Addr().String()
}

func startBroker(t *testing.T, cfg offerbroker.Config) controlv1.BrokerServiceClient {
	t.Helper()
	if cfg.Listener == nil {
		cfg.Listener = testkit.Listen(t)
	}
	cfg.Logger = testkit.Logger(t)
	testkit.Background(t, func(ctx context.Context) error { return offerbroker.Run(ctx, cfg) })
	conn := testkit.Must(dial.Peer(cfg.Listener.Addr().String()))
	t.Cleanup(func() { conn.Close() })
	return controlv1.NewBrokerServiceClient(conn)
}

// feed is a stream of events, a launcher's or a watcher's.
type feed func() (*controlv1.MesosEvent, error)

func (f feed) await(t *testing.T, wanted func(*controlv1.MesosEvent) bool) *controlv1.MesosEvent {
	t.Helper()
	for {
		event, err := f()
		if err != nil {
			t.Fatal(err)
		}
		if wanted(event) {
			return event
		}
	}
}

func (f feed) offer(t *testing.T) *controlv1.Offer {
	t.Helper()
	return f.await(t, func(e *controlv1.MesosEvent) bool { return e.GetOffers() != nil }).GetOffers().GetOffers()[0]
}

func (f feed) ends(t *testing.T, code codes.Code, text string) {
	t.Helper()
	for {
		if _, err := f(); err != nil {
			if status.Code(err) != code || !strings.Contains(err.Error(), text) {
				t.Fatalf("the stream ended with %v, want %v with %q", err, code, text)
			}
			return
		}
	}
}

type subscription struct {
	feed
	stream controlv1.BrokerService_SubscribeClient
	close  context.CancelFunc
}

func subscribe(t *testing.T, broker controlv1.BrokerServiceClient, epoch int64) subscription {
	t.Helper()
	ctx, cancel := context.WithCancel(testkit.Context(t))
	stream := testkit.Must(broker.Subscribe(ctx))
	open := &controlv1.Open{FrameworkId: "fw", Epoch: epoch, Roles: []string{"batch"}}
	if err := stream.Send(&controlv1.SubscribeRequest{Request: &controlv1.SubscribeRequest_Open{Open: open}}); err != nil {
		t.Fatal(err)
	}
	return subscription{stream: stream, close: cancel, feed: func() (*controlv1.MesosEvent, error) {
		resp, err := stream.Recv()
		return resp.GetEvent(), err
	}}
}

func (s subscription) send(t *testing.T, calls *controlv1.Calls) {
	t.Helper()
	if err := s.stream.Send(&controlv1.SubscribeRequest{Request: &controlv1.SubscribeRequest_Calls{Calls: calls}}); err != nil {
		t.Fatal(err)
	}
}

func (s subscription) revive(t *testing.T) *controlv1.Offer {
	t.Helper()
	s.send(t, &controlv1.Calls{Revive: []string{"batch"}})
	return s.offer(t)
}

// outcome acknowledges statuses until one is of a task that has ended.
func (s subscription) outcome(t *testing.T) *controlv1.Status {
	t.Helper()
	for {
		st := s.await(t, func(e *controlv1.MesosEvent) bool { return e.GetStatus() != nil }).GetStatus()
		if st.GetState() > controlv1.MesosState_MESOS_STATE_KILLING {
			return st
		}
		s.send(t, &controlv1.Calls{Acknowledgements: []*controlv1.Acknowledgement{
			{Task: &controlv1.TaskRef{TaskId: st.GetTaskId(), AgentId: st.GetAgentId()}, Uuid: st.GetUuid()},
		}})
	}
}

func launch(offer *controlv1.Offer, cpus float64, command string) *controlv1.Calls {
	return &controlv1.Calls{Accepts: []*controlv1.Accept{{
		AgentId: offer.GetAgent().GetId(), OfferIds: []string{offer.GetId()},
		Launches: []*controlv1.Launch{{TaskId: "t", Name: "t", Command: command, Amounts: resources.Amounts{CPUs: resources.Round(cpus)}.Proto()}},
	}}}
}

func watch(t *testing.T, broker controlv1.BrokerServiceClient) feed {
	t.Helper()
	stream := testkit.Must(broker.Watch(testkit.Context(t), &controlv1.WatchRequest{}))
	return func() (*controlv1.MesosEvent, error) {
		resp, err := stream.Recv()
		return resp.GetEvent(), err
	}
}

func isSubscribed(e *controlv1.MesosEvent) bool { return e.GetSubscribed() != nil }

func TestTaskTakesReservedAndUnreservedAndFailsWithItsStderr(t *testing.T) {
	master := startCluster(t, localcluster.Config{}, "cpus:1;cpus(batch):2;mem:64@rack:a;gen:7;slots:[1-4]")
	sub := subscribe(t, startBroker(t, offerbroker.Config{Mesos: master}), 1)
	offer := sub.revive(t)
	got := fmt.Sprint(offer.GetAmounts().GetCpus(), offer.GetReserved().GetCpus(), " ", offer.GetAgent().GetHostname())
	for _, a := range offer.GetAgent().GetAttributes() {
		got += fmt.Sprint(" ", a.GetName(), ":", a.GetText(), resources.PortsFromProto(a.GetNumbers()))
	}
	if got != "3000 2000 agent1 rack:a[] gen:7[{7000 7000}] slots:[1-4][{1000 4000}]" {
		t.Errorf("offered %s", got)
	}
	sub.send(t, launch(offer, 2.5, `head -c 70000 /dev/zero | tr '\0' x >&2; printf 'the \377end' >&2; exit 3`))
	st := sub.outcome(t)
	if st.GetMessage() != "Command exited with status 3" || st.GetStderrTail() != strings.Repeat("x", 4096-8)+"the \uFFFDend" {
		t.Errorf("ended with %.300v", st)
	}
}

func TestCallsAndCredentialsFollowARedirectToTheLeader(t *testing.T) {
	master := startCluster(t, guarded)
	standby := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", "//"+master+"/master"+r.URL.Path)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}))
	defer standby.Close()
	cfg := offerbroker.Config{Mesos: standby.URL, Principal: "tender", Secret: "sesame"}
	same(t, len(listAgents(t, startBroker(t, cfg))), 1)
	sub := subscribe(t, startBroker(t, cfg), 1)
	if leader := sub.await(t, isSubscribed).GetSubscribed().GetMaster(); leader != master {
		t.Errorf("subscribed to %s, want %s", leader, master)
	}
	sub.send(t, launch(sub.revive(t), 0.1, "true"))
	if st := sub.outcome(t); st.GetState() != controlv1.MesosState_MESOS_STATE_FINISHED {
		t.Errorf("ended with %v", st)
	}
}

func TestMastersAreTriedInTurn(t *testing.T) {
	master := startCluster(t, localcluster.Config{})
	dead := testkit.Listen(t)
	dead.Close()
	recovering := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Master has not finished recovery", http.StatusServiceUnavailable)
	}))
	defer recovering.Close()
	broker := startBroker(t, offerbroker.Config{Mesos: dead.Addr().String() + ", " + recovering.URL + "," + master})
	subscribe(t, broker, 1).ends(t, codes.Unavailable, "not finished recovery")
	subscribe(t, broker, 2).revive(t)
	subscribe(t, broker, 3).revive(t) // a master that works is not left
}

func TestMissedHeartbeatsEndTheSubscription(t *testing.T) {
	tap := mesostap.Start(t, startCluster(t, localcluster.Config{HeartbeatInterval: 200 * time.Millisecond}))
	sub := subscribe(t, startBroker(t, offerbroker.Config{Mesos: tap.URL}), 1)
	sub.await(t, isSubscribed)
	tap.Silence()
	sub.ends(t, codes.Unavailable, "no heartbeat for 600ms")
}

func TestTaskOnARescindedOfferIsDropped(t *testing.T) {
	master := startCluster(t, localcluster.Config{OfferTimeout: 50 * time.Millisecond})
	listener := testkit.Listen(t)
	sub := subscribe(t, startBroker(t, offerbroker.Config{Mesos: master, Listener: listener}), 1)
	offer := sub.revive(t)
	sub.await(t, func(e *controlv1.MesosEvent) bool { return e.GetRescind().GetOfferId() == offer.GetId() })
	sub.send(t, launch(offer, 0.1, "true"))
	if st := sub.outcome(t); st.GetReason() != controlv1.MesosReason_MESOS_REASON_INVALID_OFFERS {
		t.Errorf("ended with %v", st)
	}

	resp, err := http.Get("http://" + listener.Addr().String() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if text := testkit.Must(io.ReadAll(resp.Body)); !regexp.MustCompile(`outcome="rescinded"} [1-9]\d*\n.*outcome="used"} 0`).Match(text) {
		t.Errorf("the offer does not count as rescinded alone:\n%s", text)
	}
}

func TestWatchersSeeOffersAndStatusesWhileSubscribed(t *testing.T) {
	broker := startBroker(t, offerbroker.Config{Mesos: startCluster(t, localcluster.Config{})})
	watch(t, broker).ends(t, codes.Unavailable, "not subscribed")

	sub := subscribe(t, broker, 1)
	sub.await(t, isSubscribed)
	watchers := []feed{watch(t, broker), watch(t, broker), watch(t, broker)}
	for _, w := range watchers {
		w.await(t, isSubscribed)
	}
	offer := sub.revive(t)
	sub.send(t, launch(offer, 0.1, "echo private >&2; exit 1"))
	sub.outcome(t)
	sub.close()
	for _, w := range watchers {
		if seen := w.offer(t); seen.GetId() != offer.GetId() {
			t.Errorf("a watcher saw offer %v", seen)
		}
		failed := w.await(t, func(e *controlv1.MesosEvent) bool {
			return e.GetStatus().GetState() == controlv1.MesosState_MESOS_STATE_FAILED
		})
		if failed.GetStatus().GetStderrTail() != "" {
			t.Errorf("a watcher saw stderr: %v", failed)
		}
		w.ends(t, codes.Unavailable, "not subscribed")
	}
}

func TestInvariant3TheBrokerRefusesALowerEpoch(t *testing.T) {
	broker := startBroker(t, offerbroker.Config{Mesos: startCluster(t, localcluster.Config{})})
	old := subscribe(t, broker, 1)
	old.await(t, isSubscribed)
	current := subscribe(t, broker, 2)
	old.ends(t, codes.FailedPrecondition, "epoch 2 took over")
	subscribe(t, broker, 1).ends(t, codes.FailedPrecondition, "followed by 2")
	current.revive(t)
}

func TestInvariant4AnAcceptOfUnknownOutcomeEndsTheStreamAndIsFenced(t *testing.T) {
	tap := mesostap.Start(t, startCluster(t, localcluster.Config{}))
	broker := startBroker(t, offerbroker.Config{Mesos: tap.URL})
	held := tap.HoldNext(scheduler.Call_ACCEPT)
	sub := subscribe(t, broker, 1)
	calls := launch(sub.revive(t), 0.1, "true")
	calls.Kills = []*controlv1.TaskRef{{TaskId: "t"}}
	sub.send(t, calls)
	deliver := <-held
	sub.ends(t, codes.Unavailable, "ACCEPT")
	if accepts, kills := len(tap.Calls(scheduler.Call_ACCEPT)), len(tap.Calls(scheduler.Call_KILL)); accepts != 1 || kills != 0 {
		t.Errorf("the broker sent %d ACCEPTs and %d KILLs", accepts, kills)
	}

	subscribe(t, broker, 2).await(t, isSubscribed)
	if code := deliver(); code != http.StatusBadRequest {
		t.Errorf("Mesos answered the late ACCEPT with %d", code)
	}
}

func TestInvariant6TheFrameworkLetsTasksOutliveIt(t *testing.T) {
	tap := mesostap.Start(t, startCluster(t, localcluster.Config{}))
	cfg := offerbroker.Config{Mesos: tap.URL, FrameworkName: "batch", FrameworkUser: "worker", FrameworkURL: "http://tender.example"}
	subscribe(t, startBroker(t, cfg), 1).await(t, isSubscribed)

	info := tap.Calls(scheduler.Call_SUBSCRIBE)[0].GetSubscribe().GetFrameworkInfo()
	if !info.GetCheckpoint() || info.GetFailoverTimeout() < (14*24*time.Hour).Seconds() || !strings.Contains(fmt.Sprint(info.Capabilities), "PARTITION_AWARE") {
		t.Errorf("subscribed as %v", info)
	}
	if got := fmt.Sprint([]string{info.Name, info.User, info.GetWebUiURL()}); got != "[batch worker http://tender.example]" {
		t.Errorf("subscribed with the settings %s", got)
	}
}

func TestEachCallIsMadeOnceThroughAProxyThatClosesItsConnections(t *testing.T) {
	tap := mesostap.Start(t, startCluster(t, localcluster.Config{}))
	onward, served := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(tap.URL))), atomic.Int64{}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if served.Add(1)%3 == 0 {
			w.Header().Set("Connection", "close")
		}
		onward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	sub := subscribe(t, startBroker(t, offerbroker.Config{Mesos: proxy.URL}), 1)
	defer sub.close()
	calls := &controlv1.Calls{}
	for i := range 10 {
		calls.Acknowledgements = append(calls.Acknowledgements, &controlv1.Acknowledgement{Task: &controlv1.TaskRef{TaskId: fmt.Sprint(i), AgentId: "a"}, Uuid: []byte("0123456789abcdef")})
	}
	sub.send(t, calls)
	sub.revive(t)
	made := tap.Calls(scheduler.Call_ACKNOWLEDGE)
	if len(made) != 10 {
		t.Fatalf("%d calls were made", len(made))
	}
	for i, call := range made {
		if task := call.GetAcknowledge().GetTaskID().Value; task != fmt.Sprint(i) {
			t.Fatalf("call %d is for task %s", i, task)
		}
	}
}
