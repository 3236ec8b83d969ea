package jobqueue_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/dial"
	"github.com/tender-scheduler/tender/internal/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

func tokenOf(user string) string { return "the-secret-token-of-" + user }

var users = fmt.Sprintf(`users:
- {name: root, role: admin, tokens: [the-secret-token-of-root]}
- {name: ada, role: submitter, queues: [default], tokens: ["sha256:%x"]}
- {name: bob, role: submitter, queues: ["*"], tokens: [the-secret-token-of-bob]}
- {name: vic, role: viewer, tokens: [the-secret-token-of-vic]}
`, sha256.Sum256([]byte(tokenOf("ada"))))

// guarded is a replica that authenticates users. Its own client has no token.
type guarded struct {
	*replica
	file string
}

func startGuarded(t *testing.T, cfg jobqueue.Config) guarded {
	t.Helper()
	t.Parallel()
	g := guarded{file: filepath.Join(t.TempDir(), "access.yaml")}
	g.grant(users)
	if cfg.Database == "" {
		cfg.Database = dbtest.New(t)
	}
	cfg.Access.File, cfg.Logger = g.file, testkit.Logger(t)
	g.replica = joinAs(t, cfg)
	g.awaitReady()
	g.acquire()
	return g
}

func (g guarded) grant(text string) { testkit.Must(0, os.WriteFile(g.file, []byte(text), 0o600)) }

func (g guarded) as(user string) *replica {
	r := *g.replica
	r.Client = testkit.Must(client.New(r.address, client.WithToken(tokenOf(user)), client.WithPatience(0)))
	g.t.Cleanup(func() { r.Close() })
	return &r
}

func (g guarded) conn() *grpc.ClientConn {
	conn := testkit.Must(dial.Any(g.address))
	g.t.Cleanup(func() { conn.Close() })
	return conn
}

func (g guarded) by(user string) context.Context {
	return metadata.AppendToOutgoingContext(g.ctx, "authorization", "Bearer "+tokenOf(user))
}

// browse sends a user's token as a browser does.
func (g guarded) browse(user, method, path, body string, headers ...string) (http.Response, string) {
	req := testkit.Must(http.NewRequestWithContext(g.ctx, method, "http://"+g.address+path, strings.NewReader(body)))
	if user != "" {
		req.SetBasicAuth("", tokenOf(user))
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	same(g.t, path, err, nil)
	defer resp.Body.Close()
	return *resp, string(testkit.Must(io.ReadAll(resp.Body)))
}

// methods is all that the server says it has.
func (g guarded) methods() map[string]protoreflect.MethodDescriptor {
	stream := testkit.Must(grpc_reflection_v1.NewServerReflectionClient(g.conn()).ServerReflectionInfo(g.by("vic")))
	testkit.Must(0, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
	all := map[string]protoreflect.MethodDescriptor{}
	for _, service := range testkit.Must(stream.Recv()).GetListServicesResponse().GetService() {
		methods := testkit.Must(protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service.GetName()))).(protoreflect.ServiceDescriptor).Methods()
		for i := range methods.Len() {
			all["/"+service.GetName()+"/"+string(methods.Get(i).Name())] = methods.Get(i)
		}
	}
	if len(all) < 40 {
		g.t.Fatalf("the server lists only %d methods", len(all))
	}
	return all
}

// invoke makes a call of any kind, and returns how its first reply went.
func invoke(ctx context.Context, conn *grpc.ClientConn, method string, req proto.Message) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := testkit.Must(conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, method))
	_ = stream.SendMsg(req) // the reply says why not
	return stream.RecvMsg(&emptypb.Empty{})
}

func TestNoMethodOrRouteIsOpenButTheProbesAndFetching(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	conn := g.conn()
	g.as("root").submit("") // so that a watcher has an event
	routes := []string{"POST /v1/uploads", "GET /", "GET /ui/", "GET /openapi.json", "GET /fetch/", "GET /fetch/uploads/../../v1/jobs", "GET /debug/pprof/"}
	for name, method := range g.methods() {
		if name == grpc_health_v1.Health_Check_FullMethodName {
			same(t, "the probe", status.Code(invoke(g.ctx, conn, name, &emptypb.Empty{})), codes.OK)
			continue
		}
		same(t, name+" without a token", status.Code(invoke(g.ctx, conn, name, &emptypb.Empty{})), codes.Unauthenticated)
		same(t, name+" with a wrong token", status.Code(invoke(g.by("nobody"), conn, name, &emptypb.Empty{})), codes.Unauthenticated)
		if err := invoke(g.by("root"), conn, name, &emptypb.Empty{}); status.Code(err) == codes.PermissionDenied {
			t.Errorf("%s is refused to an admin: %v", name, err)
		}
		rule := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
		for verb, path := range map[string]string{"GET": rule.GetGet(), "POST": rule.GetPost(), "PUT": rule.GetPut(), "DELETE": rule.GetDelete(), "PATCH": rule.GetPatch()} {
			if path != "" {
				routes = append(routes, verb+" "+regexp.MustCompile(`{.*?}`).ReplaceAllString(path, "1"))
			}
		}
	}
	for _, route := range routes {
		verb, path, _ := strings.Cut(route, " ")
		for _, user := range []string{"", "nobody"} {
			resp, _ := g.browse(user, verb, path, "")
			same(t, route, fmt.Sprintf("%d %.5s", resp.StatusCode, resp.Header.Get("WWW-Authenticate")), "401 Basic")
		}
	}
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/fetch/uploads/guess/x.tar.gz": 404} {
		resp, _ := g.browse("", "GET", path, "")
		same(t, path, resp.StatusCode, want)
	}
}

func TestOnlyItsOwnerOrAnAdminActsOnAJob(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	conn, ada := g.conn(), g.as("ada")
	id := ada.submit("pool: {workers: 1, lease: 1h}")
	same(t, "the owner", ada.job(id).GetOwner(), "ada")
	g.assign(id, 1)
	requests := map[string]string{
		"ReadLog": "", "KillJob": "", "RetryJob": "", "SetJobPriority": "priority: 1", "GetResult": "", "ReadResults": "", "SendMessage": "",
		"WatchMessages": "", "ResizePool": "workers: 2", "ReleaseWorker": "worker: w", "RenewPool": "", "DeletePool": "", "WatchPool": "renew: true",
	}
	for name, method := range g.methods() {
		fields, listed := requests[string(method.Name())]
		if !listed {
			continue
		}
		delete(requests, string(method.Name()))
		req := fill(testkit.Must(protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName())).New().Interface(), "id: '"+id+"', "+fields)
		for _, user := range []string{"bob", "vic"} {
			refused(t, invoke(g.by(user), conn, name, req), codes.PermissionDenied, "the job belongs to ada")
		}
		for _, user := range []string{"ada", "root"} {
			if err := invoke(g.by(user), conn, name, req); status.Code(err) == codes.PermissionDenied {
				t.Errorf("%s is refused to %s: %v", name, user, err)
			}
		}
	}
	same(t, "the methods not tried", len(requests), 0)
	_, err := ada.Queues.PutQueue(g.ctx, &tenderv1.PutQueueRequest{Queue: &tenderv1.Queue{Name: "film"}})
	refused(t, err, codes.PermissionDenied, "only an admin")
}

func TestOtherUsersSeeOnlyAJobsOutline(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	ada := g.as("ada")
	id := ada.submit("name: render, pool: {workers: 1}, env: {A: hush}, uris: [{url: 'http://u:hush@files.example/a'}], idempotency_key: hush")
	failure := exited(g.assign(id, 1)[0])
	failure.Message, failure.StderrTail = "hush", "hush"
	g.report(failure)
	ada.kill(id)
	ada.submit("pool: {workers: 1}, env: {A: hush}") // only live pools are listed
	for _, path := range []string{
		"jobs", "jobs/ID", "jobs/ID/why", "jobs/ID/tasks", "jobs/ID/tasks/0/attempts/1", "events?stored_only=true", "pools", "pools/ID", "pools/ID/events?after=0",
	} {
		// The owner comes last, to show that what watchers share is left whole.
		for _, user := range []string{"vic", "bob", "root", "ada"} {
			resp, body := g.browse(user, "GET", "/v1/"+strings.ReplaceAll(path, "ID", id), "")
			same(t, path+" for "+user+": "+body, fmt.Sprint(resp.StatusCode, strings.Contains(body, "hush")), fmt.Sprint(200, user == "root" || user == "ada"))
		}
	}
	seen := g.as("vic").job(id)
	same(t, "the outline", fmt.Sprintln(seen.GetRedacted(), seen.GetSpec().GetName(), seen.GetSpec().GetCommand()), "true render \n")
	if g.as("bob").submit("idempotency_key: hush") == id {
		t.Fatal("bob found ada's job by its key")
	}
}

func TestUsersShareNoUploads(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	ada, bob := g.as("ada"), g.as("bob")
	id := testkit.Must(ada.UploadFiles(g.ctx, g.file)).GetId()
	hash, _, _ := strings.Cut(id, "-")
	same(t, "ada's by its hash", testkit.Must(ada.Uploads.GetUpload(g.ctx, &tenderv1.GetUploadRequest{Id: hash})).GetUpload().GetId(), id)
	ada.submit("uploads: ['" + id + "']")
	_, err := bob.Uploads.GetUpload(g.ctx, &tenderv1.GetUploadRequest{Id: hash})
	refused(t, err, codes.NotFound, "no upload")
	_, err = bob.Uploads.GetUpload(g.ctx, &tenderv1.GetUploadRequest{Id: id})
	refused(t, err, codes.PermissionDenied, "not one of bob's")
	for _, named := range []string{id, hash} {
		_, err = bob.Submit(g.ctx, spec("uploads: ['"+named+"']"))
		refused(t, err, codes.PermissionDenied, "not one of bob's")
	}
	if testkit.Must(bob.UploadFiles(g.ctx, g.file)).GetId() == id {
		t.Fatal("bob was given ada's upload")
	}
	for user, want := range map[string]int{"vic": http.StatusForbidden, "ada": http.StatusBadRequest} {
		resp, _ := g.browse(user, "POST", "/v1/uploads", "no archive")
		same(t, user+"'s upload over REST", resp.StatusCode, want)
	}
}

func TestAPageElsewhereCannotWriteWithABrowsersPassword(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	for site, want := range map[string]int{"cross-site": http.StatusForbidden, "same-origin": http.StatusOK} {
		resp, _ := g.browse("ada", "POST", "/v1/jobs", "command: x", "Sec-Fetch-Site", site)
		same(t, site, resp.StatusCode, want)
	}
}

func TestAStreamEndsWhenItsUsersAccessChanges(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	streams := map[string]grpc.ServerStreamingClient[tenderv1.WatchEventsResponse]{}
	for _, user := range []string{"ada", "bob", "vic"} {
		streams[user] = testkit.Must(g.as(user).Events.WatchEvents(g.ctx, &tenderv1.WatchEventsRequest{}))
		testkit.Must(streams[user].Header())
	}
	g.grant(strings.NewReplacer(tokenOf("vic"), tokenOf("new"), `["*"]`, "[film]").Replace(users))
	_, err := streams["vic"].Recv()
	refused(t, err, codes.Unauthenticated, "revoked")
	_, err = streams["bob"].Recv()
	refused(t, err, codes.Unavailable, "your access has changed")
	id := g.as("ada").submit("")
	same(t, "the job that ada's stream goes on with", testkit.Must(streams["ada"].Recv()).GetEvent().GetJobId(), id)
	same(t, "the new token's user", testkit.Must(g.as("new").Access.GetCaller(g.ctx, &tenderv1.GetCallerRequest{})).GetCaller().GetName(), "vic")
}

func TestEachUserHasARateLimit(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{Access: jobqueue.AccessConfig{RateLimit: 1}})
	testkit.Eventually(t, func() error {
		if resp, body := g.browse("ada", "GET", "/v1/caller", ""); resp.StatusCode != http.StatusTooManyRequests || resp.Header.Get("Retry-After") != "1" {
			return fmt.Errorf("got %s", body)
		}
		return nil
	})
	g.as("bob").submit("")
}

func TestAnonymousJobsAreAnAdminsOnceUsersAreAuthenticated(t *testing.T) {
	open := join(t, dbtest.New(t))
	open.awaitReady()
	id := open.submit("user: root")
	same(t, "the caller", testkit.Must(open.Access.GetCaller(open.ctx, &tenderv1.GetCallerRequest{})).GetCaller(), fill(&tenderv1.Caller{}, "name: anonymous, role: admin"))
	g := startGuarded(t, jobqueue.Config{Database: open.database})
	_, err := g.as("bob").Jobs.KillJob(g.ctx, &tenderv1.KillJobRequest{Id: id})
	refused(t, err, codes.PermissionDenied, "belongs to anonymous")
	same(t, "the state", g.as("root").kill(id).GetState(), tenderv1.JobState_JOB_STATE_KILLED)
}

func TestSparkActsAsItsIdentity(t *testing.T) {
	spark := jobqueue.SparkConfig{Listener: testkit.Listen(t), Conf: []string{"spark.home=/opt/spark", "spark.mesos.dispatcher.queue.urgent=2"}}
	g := startGuarded(t, jobqueue.Config{Spark: spark, Access: jobqueue.AccessConfig{SparkIdentity: "ada"}})
	d := dispatcher{g.as("root"), "http://" + spark.Listener.Addr().String()}
	_, job := d.create()
	same(t, "the owner", d.job(job).GetOwner(), "ada")
	const docker = "spark.mesos.executor.docker."
	d.refuses(d.try(docker+"image=spark", docker+"volumes=/etc:/host"), "only an admin may choose a host volume")
	d.refuses(d.try(docker+"image=spark", docker+"parameters=privileged=true"), "only an admin may choose Docker parameters")
	d.refuses(d.try("spark.mesos.dispatcher.queue=urgent"), `ada may not submit to queue "urgent"`)

	for cause, access := range map[string]jobqueue.AccessConfig{
		"needs a --spark-identity":    {File: g.file},
		`no submitter or admin "vic"`: {File: g.file, SparkIdentity: "vic"},
		"need an --access-file":       {SparkIdentity: "ada"},
		"go together":                 {File: g.file, OIDCAudience: "tender"},
	} {
		refused(t, jobqueue.Run(g.ctx, jobqueue.Config{Listener: testkit.Listen(t), ControlListener: testkit.Listen(t), Spark: spark, Access: access}), codes.Unknown, cause)
	}
}

func TestATokenLeavesLoopbackInPlainTextOnlyIfAllowed(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	toReplica := client.WithDialOptions(grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", g.address)
	}))
	submit := func(options ...client.Option) error {
		c := testkit.Must(client.New("passthrough:///tender.example:7070", append(options, toReplica, client.WithToken(tokenOf("ada")))...))
		defer c.Close()
		_, err := c.Submit(g.ctx, spec(""))
		return err
	}
	refused(t, submit(), codes.Unauthenticated, "the token was not sent")
	same(t, "when allowed", submit(client.WithPlaintextToken()), nil)
}
