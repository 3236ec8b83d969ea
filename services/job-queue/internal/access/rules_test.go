package access

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

// expect wants no error if cause is empty.
func expect(t *testing.T, what string, err error, cause string) {
	t.Helper()
	if (err == nil) != (cause == "") || (err != nil && !strings.Contains(err.Error(), cause)) {
		t.Errorf("%s: got %v, want %q", what, err, cause)
	}
}

func TestWhatASubmitterMayChoose(t *testing.T) {
	ada := Caller{Name: "ada", Role: submitter, Queues: []string{"default"}}
	for fields, cause := range map[string]string{
		"": "",
		"container: {image: i, networks: [{name: bridge}]}, secrets: [{file: /key, value: v}]": "",
		"secrets: [{env: A, value: v}]":                           "",
		"container: {image: --privileged}":                        "read as a parameter",
		"queue: film":                                             `may not submit to queue "film"`,
		"env: {PATH: /bin}":                                       "",
		"container: {image: i}, env: {A: b, LD_PRELOAD: a.so}":    "the variable LD_PRELOAD",
		"container: {image: i}, secrets: [{env: PATH, value: v}]": "the variable PATH",
		"user: root":        "the Unix user",
		"input_upload: abc": "not one of ada's",
		"container: {image: i, parameters: [{key: privileged}]}":              "Docker parameters",
		"container: {image: i, volumes: [{container_path: a, host_path: b}]}": "a host volume",
		"container: {image: i, volumes: [{container_path: /tmp}]}":            "allowed_volumes",
		"container: {image: i, networks: [{name: 'container:db'}]}":           "another container's network",
		"secrets: [{env: A, reference: prod}]":                                "the agents' store",
		"secrets: [{file: key, value: v}]":                                    "without an image",
	} {
		spec := &tenderv1.JobSpec{}
		testkit.Must(0, testkit.Must(yamlproto.Parse([]byte("{" + fields + "}")))[0].Unmarshal(spec))
		batch := &tenderv1.BatchSubmitJobsRequest{Specs: []*tenderv1.JobSpec{{}, spec}}
		expect(t, fields, decide(ada, tenderv1.JobService_SubmitJob_FullMethodName, &tenderv1.SubmitJobRequest{Spec: spec}, Job{}), cause)
		expect(t, fields, decide(ada, tenderv1.PoolService_CreatePool_FullMethodName, &tenderv1.CreatePoolRequest{Spec: spec}, Job{}), cause)
		expect(t, fields, decide(ada, tenderv1.JobService_BatchSubmitJobs_FullMethodName, batch, Job{}), cause)
		expect(t, fields, decide(Caller{Role: admin}, tenderv1.JobService_BatchSubmitJobs_FullMethodName, batch, Job{}), "")
	}
}

func TestAnOwnerWhoLostTheQueueMayKillButNotRetry(t *testing.T) {
	ada, job := Caller{Name: "ada", Role: viewer}, Job{Owner: "ada"}
	expect(t, "kill", decide(ada, tenderv1.JobService_KillJob_FullMethodName, &tenderv1.KillJobRequest{}, job), "")
	expect(t, "retry", decide(ada, tenderv1.JobService_RetryJob_FullMethodName, &tenderv1.RetryJobRequest{}, job), "may not submit")
}

func TestAnOwnerWhoIsNoLongerAnAdminStartsNothingAsRoot(t *testing.T) {
	dan, job := Caller{Name: "dan", Role: submitter, Queues: []string{"*"}}, Job{Owner: "dan", Spec: &tenderv1.JobSpec{User: "root"}}
	expect(t, "kill", decide(dan, tenderv1.JobService_KillJob_FullMethodName, &tenderv1.KillJobRequest{}, job), "")
	expect(t, "retry", decide(dan, tenderv1.JobService_RetryJob_FullMethodName, &tenderv1.RetryJobRequest{}, job), "the Unix user")
	expect(t, "resize", decide(dan, tenderv1.PoolService_ResizePool_FullMethodName, &tenderv1.ResizePoolRequest{}, job), "the Unix user")
}

// Unlike a spec's, these messages' fields are public unless redact names them.
func TestEachFieldThatOthersSeeWasChosen(t *testing.T) {
	for msg, newest := range map[proto.Message]int{&tenderv1.Job{}: 19, &tenderv1.Task{}: 5, &tenderv1.Attempt{}: 17, &tenderv1.Schedule{}: 15, &tenderv1.ScheduleRun{}: 11} {
		if fields := msg.ProtoReflect().Descriptor().Fields(); fields.Len() != newest {
			t.Errorf("decide whether other users may see %s", fields.Get(fields.Len()-1).FullName())
		}
	}
}

func TestAMethodWithoutARuleIsRefused(t *testing.T) {
	expect(t, "an unknown method", decideByRole(Caller{Role: admin}, "/tender.v1.JobService/New"), "has no rule")
}

func TestTheRateLimitRefillsAndForgetsIdleUsers(t *testing.T) {
	limit, now := rateLimit{perSecond: 1, buckets: map[string]*rate.Limiter{}}, time.Unix(1000, 0)
	for _, cause := range []string{"", "", "over the limit on calls, which is 1 a second"} {
		expect(t, "a burst", limit.take("ada", now), cause)
	}
	expect(t, "another user", limit.take("bob", now), "")
	expect(t, "a second later", limit.take("ada", now.Add(time.Second)), "")
	expect(t, "a minute later", limit.take("cyd", now.Add(time.Minute)), "")
	if len(limit.buckets) != 1 {
		t.Errorf("%d buckets are kept", len(limit.buckets))
	}
}
