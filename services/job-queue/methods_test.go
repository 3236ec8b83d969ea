package jobqueue_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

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

var health = map[string]codes.Code{
	grpc_health_v1.Health_Check_FullMethodName: codes.OK,
	grpc_health_v1.Health_List_FullMethodName:  codes.Unimplemented,
	grpc_health_v1.Health_Watch_FullMethodName: codes.Unimplemented,
}

func TestNoMethodOrRouteIsOpenButTheProbesAndFetching(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	conn := g.conn()
	routes := []string{"POST /v1/uploads", "GET /v1/jobs/1/tasks/0/stdout", "GET /", "GET /ui/", "GET /ui/openapi.json", "GET /fetch/uploads/../../v1/jobs", "GET /debug/pprof/", "GET /metrics"}
	for name, method := range g.methods() {
		if want, isHealth := health[name]; isHealth {
			same(t, name, status.Code(invoke(g.ctx, conn, name, &emptypb.Empty{})), want)
			continue
		}
		same(t, name+" without a token", status.Code(invoke(g.ctx, conn, name, &emptypb.Empty{})), codes.Unauthenticated)
		same(t, name+" with a wrong token", status.Code(invoke(g.by("nobody"), conn, name, &emptypb.Empty{})), codes.Unauthenticated)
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
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/fetch/": 404, "/fetch/uploads/guess/x.tar.gz": 404} {
		resp, _ := g.browse("", "GET", path, "")
		same(t, path, resp.StatusCode, want)
	}
}

func TestEachMethodIsOpenToJustTheUsersThatItShouldBe(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	conn := g.conn()
	id := g.as("ada").submit("pool: {workers: 1, lease: 1h}")
	g.assign(id, 1)
	g.as("ada").putSchedule("name: s, " + far)
	g.as("ada").putSchedule("name: gone, " + far)
	g.as("ada").putSchedule("name: own, " + far)
	ranks := []string{"vic", "bob", "ada", "root"} // a viewer, a submitter, the job's owner, an admin
	const job = "id: 'JOB', "
	// For each method, requests that pass validation, by the lowest of the ranks that may make them.
	requests := map[string]map[string]string{
		"ServerReflectionInfo": {"vic": ""}, "GetCaller": {"vic": ""}, "WatchEvents": {"vic": ""},
		"GetUsage": {"vic": ""}, "GetUsageHistory": {"vic": ""}, "GetReport": {"vic": ""},

		"SubmitJob": {"bob": "spec: {command: x}", "root": "spec: {command: x, user: root}"}, "BatchSubmitJobs": {"bob": "specs: [{command: x}]"},
		"GetJob": {"vic": job}, "ListJobs": {"vic": ""}, "ExplainJob": {"vic": job}, "ListTasks": {"vic": job}, "GetAttempt": {"vic": job},
		"ReadLog": {"ada": job}, "KillJob": {"ada": job}, "RetryJob": {"ada": job}, "SetJobPriority": {"ada": job + "priority: 1"},
		"HoldJob": {"ada": job}, "ReleaseJob": {"ada": job}, "ChangeJobs": {"vic": "action: hold, label: [a]"}, "GetJobFile": {"vic": job}, "GetWorkflow": {"vic": job},
		"GetResult": {"ada": job}, "GetResultPiece": {"ada": job + "attempt: 1"}, "ReadResults": {"ada": job}, "SendMessage": {"ada": job}, "WatchMessages": {"ada": job},
		"ListOutputs": {"ada": job}, "ReadOutput": {"ada": job + "path: a"},
		"PutUpload": {"bob": ""}, "GetUpload": {"bob": "id: abc"},

		"CreatePool": {"bob": "spec: {command: x, pool: {workers: 1}}"}, "GetPool": {"vic": job}, "ListPools": {"vic": ""}, "ListWorkers": {"vic": job},
		"WatchPool": {"vic": job, "ada": job + "renew: true"}, "ResizePool": {"ada": job + "workers: 2"},
		"ReleaseWorker": {"ada": job + "worker: w"}, "RenewPool": {"ada": job}, "DeletePool": {"ada": job},

		"PutSchedule": {"ada": "schedule: {name: own, every: 999h, jobs: [{command: x}]}", "root": "schedule: {name: r, every: 999h, jobs: [{command: x, user: root}]}"},
		"GetSchedule": {"vic": "name: s"}, "ListSchedules": {"vic": ""}, "ListScheduleRuns": {"vic": "name: s"},
		"PauseSchedule": {"ada": "name: s"}, "ResumeSchedule": {"ada": "name: s"}, "RunSchedule": {"ada": "name: s"}, "DeleteSchedule": {"ada": "name: gone"},

		"ListWebhooks": {"vic": ""}, "TestWebhook": {"root": "name: w"},
		"GetQueue": {"vic": "name: default"}, "ListQueues": {"vic": ""}, "PutQueue": {"root": "queue: {name: a}"}, "DeleteQueue": {"root": "name: b"},
		"ListAgents": {"vic": ""}, "CordonAgent": {"root": "hostname: h"}, "DrainAgent": {"root": "hostname: h"}, "UncordonAgent": {"root": "hostname: h"},
		"GetFramework": {"vic": ""}, "ResetFramework": {"root": ""},
	}
	for name, method := range g.methods() {
		if _, isHealth := health[name]; !isHealth && requests[string(method.Name())] == nil {
			t.Errorf("say who may call %s", name)
		}
		for lowest, fields := range requests[string(method.Name())] {
			req := fill(testkit.Must(protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName())).New().Interface(), strings.Replace(fields, "JOB", id, 1))
			for rank, user := range ranks {
				err := invoke(g.by(user), conn, name, req)
				same(t, fmt.Sprintf("%s {%s} is denied to %s (%v)", name, fields, user, err), status.Code(err) == codes.PermissionDenied, rank < slices.Index(ranks, lowest))
			}
		}
	}
}
