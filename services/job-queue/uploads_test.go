package jobqueue_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/client"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/platform/archive"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

// beside runs another replica on r's database, and lets it act for r's launcher.
func (r *replica) beside(cfg jobqueue.Config) *replica {
	cfg.Database, cfg.Logger = r.database, testkit.Logger(r.t)
	other := joinAs(r.t, cfg)
	other.awaitReady()
	other.epoch = r.epoch
	return other
}

// noise writes a file that does not compress.
func noise(t *testing.T, size int) string {
	t.Helper()
	file, data := filepath.Join(t.TempDir(), "noise"), make([]byte, size)
	rand.Read(data)
	same(t, "writing", os.WriteFile(file, data, 0o644), nil)
	return file
}

func packed(t *testing.T, paths ...string) string {
	t.Helper()
	var out strings.Builder
	same(t, "packing", archive.Pack(t.Context(), &out, paths...), nil)
	return out.String()
}

func inputs(n int, input func(int) []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for i := range n {
			if !yield(input(i), nil) {
				return
			}
		}
	}
}

func numbered(i int) []byte { return []byte(strconv.Itoa(i)) }

// launchable assigns a job's next task, and returns its id and spec.
func (r *replica) launchable(id string) (string, *tenderv1.JobSpec) {
	resp := testkit.Must(r.control.Assign(r.ctx, &controlv1.AssignRequest{Epoch: r.epoch, Placements: placements(id, 1)}))
	return resp.GetAssignments()[0].GetTaskId(), resp.GetSpecs()[placements(id, 1)[0].GetJobId()]
}

func (r *replica) awaitRows(table string, want int) {
	testkit.Eventually(r.t, func() error {
		if got := r.rows(table); got != want {
			return fmt.Errorf("%s has %d rows, want %d", table, got, want)
		}
		return nil
	})
}

func TestAgentsFetchAnUploadFromAnyReplicaByASecretURL(t *testing.T) {
	r := start(t)
	file := noise(t, 3<<20)
	want := packed(t, file)
	upload := testkit.Must(r.UploadFiles(r.ctx, file))
	same(t, "id", upload.GetId(), fmt.Sprintf("%x", sha256.Sum256([]byte(want))))
	id := r.submit("uploads: ['" + upload.GetId() + "']")

	other := r.beside(jobqueue.Config{Artifacts: jobqueue.ArtifactConfig{Advertise: "https://agents.example/"}})
	task, spec := other.launchable(id)
	url := spec.GetUris()[0].GetUrl()
	path, _ := strings.CutPrefix(url, "https://agents.example")
	for method, body := range map[string]string{"GET": want, "HEAD": ""} {
		resp := r.request(method+" "+path, "", "Host: agents.example")
		same(t, method+"'s length", resp.ContentLength, upload.GetSize())
		same(t, method+" has its body", string(testkit.Must(io.ReadAll(resp.Body))) == body, true)
		resp.Body.Close()
	}
	r.expect("GET /fetch/uploads/"+upload.GetId()+"/x.tar.gz", "", http.StatusNotFound, "no such upload")

	failure := exited(task)
	failure.Source, failure.Reason = controlv1.MesosSource_MESOS_SOURCE_AGENT, controlv1.MesosReason_MESOS_REASON_CONTAINER_LAUNCH_FAILED
	failure.Message, failure.StderrTail = "Failed to fetch "+url, "Fetching "+url
	r.report(failure)
	shown := fmt.Sprint(r.job(id), r.tasks(id, 0), r.events(&tenderv1.WatchEventsRequest{}))
	if !strings.Contains(shown, "Fetching https://agents.example") || strings.Contains(shown, path) {
		t.Errorf("want the URL masked in %s", shown)
	}
}

func TestAnUploadIsStoredOnceHoweverItComes(t *testing.T) {
	r := start(t)
	file := noise(t, 600<<10)
	body := packed(t, file)
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			r.expect("POST /v1/uploads", body, http.StatusOK, fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(body))))
		})
	}
	senders.Wait()
	r.expect("GET /v1/uploads/"+testkit.Must(r.UploadFiles(r.ctx, file)).GetId(), "", http.StatusOK, "UPLOAD_KIND_ARCHIVE")
	r.awaitRows("uploads", 1)
	same(t, "chunks", r.rows("upload_chunks"), 3)
}

func TestBadUploadsAreRefusedAndLeaveNothing(t *testing.T) {
	r := start(t).beside(jobqueue.Config{Artifacts: jobqueue.ArtifactConfig{MaxUpload: "2MiB"}})
	_, err := r.UploadFiles(r.ctx, noise(t, 3<<20))
	refused(t, err, codes.InvalidArgument, "--max-upload of 2MiB")
	_, err = r.UploadInputs(r.ctx, inputs(1<<60, func(int) []byte { return make([]byte, 1000) }))
	refused(t, err, codes.InvalidArgument, "--max-upload of 2MiB")
	_, err = r.UploadInputs(r.ctx, inputs(0, numbered))
	refused(t, err, codes.InvalidArgument, "no inputs")
	_, err = r.UploadInputs(r.ctx, inputs(2, func(i int) []byte { return make([]byte, client.MaxInputBytes+i) }))
	refused(t, err, codes.Unknown, "input 1 is 262145 bytes")

	whole := packed(t, noise(t, 3<<19))
	r.expect("POST /v1/uploads", whole[:len(whole)-1], http.StatusBadRequest, "not a whole tar archive")
	r.expect("POST /v1/uploads", "", http.StatusBadRequest, "not a whole tar archive")
	r.expect("POST /v1/uploads", whole+whole, http.StatusBadRequest, "--max-upload", "Expect: 100-continue")
	r.expect("POST /v1/uploads", "", http.StatusForbidden, "host name", "Host: other.example")

	ctx, interrupt := context.WithCancel(r.ctx)
	stream := testkit.Must(tenderv1.NewUploadServiceClient(r.dial()).PutUpload(ctx))
	r.awaitRows("uploads", 0)
	same(t, "sending", stream.Send(&tenderv1.PutUploadRequest{
		Kind: tenderv1.UploadKind_UPLOAD_KIND_INPUTS, Chunks: slices.Repeat([][]byte{make([]byte, 256<<10)}, 4),
	}), nil)
	r.awaitRows("upload_chunks", 4)
	r.submit("") // the upload does not hold the write lock
	interrupt()
	r.awaitRows("uploads", 0)
	same(t, "chunks", r.rows("upload_chunks"), 0)
}

func TestUploadedInputsReachTheirTasks(t *testing.T) {
	r := start(t)
	upload := testkit.Must(r.UploadInputs(r.ctx, inputs(25_000, func(i int) []byte { return numbered(i)[:min(i, 1)] })))
	id := r.onExecutor("idempotency_key: k, input_upload: '" + upload.GetId() + "'")
	same(t, "count", r.job(id).GetSpec().GetCount(), 25_000)
	same(t, "a repeat", r.onExecutor("idempotency_key: k, input_upload: '"+upload.GetId()+"'"), id)
	var got []string
	for _, a := range r.send(id, 3).GetAssignments() {
		got = append(got, string(a.GetInput()))
	}
	same(t, "inputs", got, []string{"", "1", "2"})

	large := testkit.Must(r.UploadInputs(r.ctx, inputs(70, func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 256<<10) })))
	id = r.onExecutor("input_upload: '" + large.GetId() + "'")
	same(t, "first round", len(r.send(id, 70).GetAssignments()), 63)
	same(t, "the next input", r.send(id, 70).GetAssignments()[0].GetInput()[0], 63)
}

func TestASubmissionMustNameFittingUploads(t *testing.T) {
	r := start(t)
	dir := t.TempDir()
	same(t, "linking", os.Symlink("x", filepath.Join(dir, "link")), nil)
	names := strings.NewReplacer(
		"INPUTS", strconv.Quote(testkit.Must(r.UploadInputs(r.ctx, inputs(3, numbered))).GetId()),
		"LINKS", strconv.Quote(testkit.Must(r.UploadFiles(r.ctx, dir)).GetId()),
		"PLAIN", strconv.Quote(testkit.Must(r.UploadFiles(r.ctx, noise(t, 1))).GetId()))
	for fields, want := range map[string]string{
		"uploads: [abc]":                               `spec.uploads[0]: there is no upload "abc"`,
		"uploads: [INPUTS]":                            "holds inputs",
		"uploads: [LINKS, PLAIN]":                      "only the last upload",
		"executor: {}, input_upload: PLAIN":            "holds an archive",
		"executor: {}, input_upload: INPUTS, count: 4": "spec.count: 3 inputs in equal shares would leave some of 4 tasks with none",
		"files: [a]":                                   "`tender` command",
	} {
		_, err := r.Submit(r.ctx, spec(names.Replace(fields)))
		refused(t, err, codes.InvalidArgument, want)
	}
	r.submit(names.Replace("uploads: [PLAIN, PLAIN, LINKS]"))
}

func TestAnUploadExpiresWithItsLastJob(t *testing.T) {
	r := start(t)
	upload := func(n int) string { return testkit.Must(r.UploadFiles(r.ctx, noise(t, n))).GetId() }
	named, unnamed, found := upload(1), upload(2), upload(3)
	first, last := r.submit("uploads: ['"+named+"']"), r.submit("uploads: ['"+named+"']")
	testkit.Must(r.connect().Exec(r.ctx, `
		INSERT INTO uploads (kind) VALUES (1); -- as a replica leaves it that crashes
		UPDATE uploads SET used_at = now() - interval '2h'`))
	r.expect("GET /v1/uploads/"+found, "", http.StatusOK, found)
	r.finish(first)

	joinKeeping(t, r.database, time.Millisecond)
	r.awaitRows("jobs", 1)
	r.awaitRows("uploads", 2)
	r.expect("GET /v1/uploads/"+unnamed, "", http.StatusNotFound, "no upload")
	r.finish(last)
	r.awaitRows("upload_chunks", 1)
	r.expect("GET /v1/uploads/"+found, "", http.StatusOK, found)
}

func TestInputsAreSentAgainAfterARestart(t *testing.T) {
	t.Parallel()
	cfg := jobqueue.Config{Database: dbtest.New(t), Logger: testkit.Logger(t), Listener: testkit.Listen(t), ControlListener: testkit.Listen(t)}
	stop := testkit.Background(t, func(ctx context.Context) error { return jobqueue.Run(ctx, cfg) })
	c := testkit.Must(client.New(cfg.Listener.Addr().String()))
	defer c.Close()
	ctx := testkit.Context(t)
	want := testkit.Must(c.UploadInputs(ctx, inputs(20_000, numbered)))

	read := 0
	got := testkit.Must(c.UploadInputs(ctx, inputs(20_000, func(i int) []byte {
		if read++; i == 10_000 {
			stop()
			cfg.Listener = testkit.Must(net.Listen("tcp", cfg.Listener.Addr().String()))
			cfg.ControlListener = testkit.Listen(t)
			testkit.Background(t, func(ctx context.Context) error { return jobqueue.Run(ctx, cfg) })
		}
		return numbered(i)
	})))
	same(t, "upload", got, want)
	same(t, "inputs read", read, 20_000)
}

func TestTendersOwnExecutorIsFetchedAndGetsTheCommandAsArguments(t *testing.T) {
	sandbox := filepath.Join(t.TempDir(), "a sandbox")
	program := filepath.Join(t.TempDir(), "program")
	same(t, "writing", os.WriteFile(program, []byte(`printf '<%s>' "$@"`), 0o755), nil)
	r := start(t)
	other := r.beside(jobqueue.Config{Artifacts: jobqueue.ArtifactConfig{ExecutorBinary: program}})
	const command = `echo "$(date)" 'it''s'`
	job := testkit.Must(r.Submit(r.ctx, &tenderv1.JobSpec{Command: command, Executor: &tenderv1.Executor{}}))
	_, spec := other.launchable(job.GetId())

	uri := spec.GetUris()[0]
	same(t, "executable and cached", uri.GetExecutable() && uri.GetCache(), true)
	path, _ := strings.CutPrefix(uri.GetUrl(), "http://"+other.address)
	other.expect("GET "+path, "", http.StatusOK, "printf", "Host: agents.example")
	r.expect("GET "+path, "", http.StatusNotFound, "another version")
	r.beside(jobqueue.Config{Artifacts: jobqueue.ArtifactConfig{ExecutorBinary: program}}).expect("GET "+path, "", http.StatusOK, "printf")
	elsewhere := joinAs(t, jobqueue.Config{Database: dbtest.New(t), Artifacts: jobqueue.ArtifactConfig{ExecutorBinary: program}})
	elsewhere.awaitReady()
	elsewhere.expect("GET "+path, "", http.StatusNotFound, "another version")

	same(t, "fetching", errors.Join(os.Mkdir(sandbox, 0o755), os.Symlink(program, filepath.Join(sandbox, filepath.Base(path)))), nil)
	args := spec.GetExecutor().GetArgs()
	run := exec.CommandContext(r.ctx, args[0], args[1:]...)
	run.Env = []string{"MESOS_SANDBOX=" + sandbox}
	same(t, "its arguments", string(testkit.Must(run.Output())), "</bin/sh><-c><"+command+">")
	same(t, "the stored spec", r.job(job.GetId()).GetSpec(), job.GetSpec())
}

func TestInvariant7AFailedFetchIsFreeOnlyIfItIsFromTheJobQueue(t *testing.T) {
	r := startGuarded(t, jobqueue.Config{}).as("ada") // whose uploads' ids are longer
	upload := testkit.Must(r.UploadFiles(r.ctx, noise(t, 10))).GetId()
	// firstEnd fails the fetch of one of a job's URLs, in the words of Mesos 1.12.
	firstEnd := func(failing int) string {
		id := r.submit("executor: {}, uris: [{url: 'http://data.example/fetch/uploads/a.tar.gz'}], uploads: ['" + upload + "']")
		task, spec := r.launchable(id)
		uris := slices.Concat(spec.GetUris(), spec.GetExecutor().GetUris())
		failure := exited(task)
		failure.Source, failure.Reason = controlv1.MesosSource_MESOS_SOURCE_AGENT, controlv1.MesosReason_MESOS_REASON_CONTAINER_LAUNCH_FAILED
		failure.Message = "Failed to launch container: Failed to fetch all URIs for container 'c': exited with status 1"
		failure.Executor = &controlv1.SharedExecutor{Mute: true}
		for _, uri := range uris {
			failure.StderrTail += "Fetching URI '" + uri.GetUrl() + "'\n"
		}
		failure.StderrTail += "EXIT with status 1: Failed to fetch '" + uris[failing].GetUrl() + "': Couldn't connect to server\nFailed to synchronize\n"
		r.report(failure)
		ended := r.tasks(id, 0)[0]
		return fmt.Sprintln(ended.GetState(), ended.GetAttempts()[0].GetOutcome(), ended.GetAttempts()[0].GetReason())
	}
	free := "TASK_STATE_PENDING OUTCOME_DROPPED dropped before it ran: its agent could not fetch from the job-queue's --advertise URL http://" +
		r.address + ": Couldn't connect to server\n"
	same(t, "the user's own", strings.Fields(firstEnd(0))[:2], []string{"TASK_STATE_FAILED", "OUTCOME_FETCH_FAILED"})
	same(t, "the upload", firstEnd(1), free)
	same(t, "the executor", firstEnd(2), free)
}

func TestInputsThatFailAreNotStoredInPart(t *testing.T) {
	r := start(t)
	_, err := r.UploadInputs(r.ctx, func(yield func([]byte, error) bool) {
		if yield(make([]byte, client.MaxInputBytes), nil) {
			yield(nil, status.Error(codes.Unavailable, "their source is away"))
		}
	})
	refused(t, err, codes.Unavailable, "their source is away")
}

func TestAnUploadOutlastsItsToken(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	var token atomic.Pointer[string]
	token.Store(new(tokenOf("bob")))
	bob := testkit.Must(client.New(g.address, client.WithTokenSource(func(context.Context) (string, error) { return *token.Load(), nil })))
	defer bob.Close()
	const inputs = 8
	upload, err := bob.UploadInputs(g.ctx, func(yield func([]byte, error) bool) {
		for i := 0; i < inputs && yield(make([]byte, client.MaxInputBytes), nil); i++ {
			if i == inputs/2 {
				token.Store(new(tokenOf("bob-again")))
				g.grant(strings.Replace(users, tokenOf("bob"), *token.Load(), 1))
				testkit.Eventually(t, func() error {
					_, err := bob.Access.GetCaller(g.ctx, &tenderv1.GetCallerRequest{})
					return err
				})
			}
		}
	})
	same(t, "the error", err, nil)
	same(t, "the inputs", upload.GetInputs(), inputs)
}

func TestAnUploadsReplyNamesAScriptWithCRLF(t *testing.T) {
	script := filepath.Join(t.TempDir(), "run")
	same(t, "writing", os.WriteFile(script, []byte("#!/bin/sh\r\n"), 0o755), nil)
	start(t).expect("POST /v1/uploads", packed(t, script), http.StatusOK, `"warnings":["run has CRLF line ends`)
}
