package jobqueue_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

func TestAnOperatorOverseesOnlyTheJobsOfItsQueues(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	g.grant(users + "- {name: olga, role: operator, queues: [film], tokens: [the-secret-token-of-olga]}\n")
	g.as("root").putQueue("name: film")
	bob, olga := g.as("bob"), g.as("olga")
	inside, outside := bob.submit("queue: film, env: {A: hush}"), bob.submit("env: {A: hush}")
	testkit.Eventually(t, func() error {
		_, err := olga.Get(g.ctx, inside)
		return err
	})
	same(t, "redacted", []bool{olga.job(inside).GetRedacted(), olga.job(outside).GetRedacted()}, []bool{false, true})
	_, err := olga.Jobs.KillJob(g.ctx, &tenderv1.KillJobRequest{Id: outside})
	refused(t, err, codes.PermissionDenied, "")
	_, err = olga.Queues.PutQueue(g.ctx, &tenderv1.PutQueueRequest{Queue: &tenderv1.Queue{Name: "film"}})
	refused(t, err, codes.PermissionDenied, "admin")
	olga.submit("queue: film")
	olga.kill(inside)
	retried := testkit.Must(olga.Jobs.RetryJob(g.ctx, &tenderv1.RetryJobRequest{Id: inside, Killed: true})).GetJob()
	same(t, "after the retry", fmt.Sprintln(retried.GetOwner(), retried.GetState()), "bob JOB_STATE_QUEUED\n")

	mixed := testkit.Must(bob.batch("name: a, queue: film", "after: [{job: a}]"))
	_, err = olga.Jobs.KillJob(g.ctx, &tenderv1.KillJobRequest{Id: mixed[0].GetId(), Workflow: true})
	refused(t, err, codes.PermissionDenied, "")
}

func TestASubmitterMountsOnlyWhatItsQueueLists(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	root, bob := g.as("root"), g.as("bob")
	root.putQueue("name: film, allowed_volumes: [{host_path: /data, read_only: true}, {host_path: /scratch}]")
	mount := func(queue, container, volume string) error {
		_, err := bob.Submit(g.ctx, spec(fmt.Sprintf("queue: %s, container: {%s volumes: [{%s}]}", queue, container, volume)))
		return err
	}
	const docker = "image: debian,"
	same(t, "read-only", mount("film", docker, "host_path: /data, container_path: /in, read_only: true"), nil)
	same(t, "writable", mount("film", docker, "host_path: /scratch, container_path: /out"), nil)
	refused(t, mount("default", docker, "host_path: /scratch, container_path: /out"), codes.PermissionDenied, "allowed_volumes of queue default")
	for volume, cause := range map[string]string{
		"host_path: /data, container_path: /in":           "only read-only",
		"host_path: /scratch/link, container_path: /in":   "allowed_volumes",
		"host_path: /scratch/../etc, container_path: /in": "allowed_volumes",
		"host_path: /scratchpad, container_path: /in":     "allowed_volumes",
		"host_path: scratch, container_path: /in":         "allowed_volumes",
		"host_path: /scratch, container_path: in":         "absolute path",
		"host_path: /scratch, container_path: /in/../x":   "absolute path",
	} {
		refused(t, mount("film", docker, volume), codes.PermissionDenied, cause)
	}
	refused(t, mount("film", "", "host_path: /scratch, container_path: /etc"), codes.PermissionDenied, "Mesos's containerizer")

	for path, cause := range map[string]string{"/scratch/in": "could put a link", "/data/../etc": "", "data": ""} {
		_, err := root.Queues.PutQueue(g.ctx, &tenderv1.PutQueueRequest{Queue: &tenderv1.Queue{Name: "other", AllowedVolumes: []*tenderv1.AllowedVolume{{HostPath: path}}}})
		same(t, fmt.Sprint(path, ": ", err), err != nil && strings.Contains(err.Error(), cause), true)
	}

	id := bob.submit("queue: film, container: {image: debian, volumes: [{host_path: /scratch, container_path: /out}]}")
	g.report(exited(g.assign(id, 1)[0]))
	root.putQueue("name: film")
	_, err := bob.Jobs.RetryJob(g.ctx, &tenderv1.RetryJobRequest{Id: id})
	refused(t, err, codes.PermissionDenied, "allowed_volumes")
}
