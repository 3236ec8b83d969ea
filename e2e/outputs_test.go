package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// outputs reads all of a job's, by INDEX/PATH.
func (s *site) outputs(id string) map[string]string {
	all := map[string]string{}
	for output, err := range s.ListOutputs(s.ctx, &tenderv1.ListOutputsRequest{Id: id, PageSize: 2}) {
		var data strings.Builder
		if !testkit.Must(output, err).GetDirectory() {
			same(s.t, output.GetPath(), s.CopyOutput(s.ctx, &data, id, output.GetIndex(), output.GetPath()), nil)
		}
		all[fmt.Sprint(output.GetIndex(), "/", output.GetPath())] = data.String()
	}
	return all
}

// checkOutputsTravel has a child and the command line read odd and large outputs. more is added to each spec.
func (s *site) checkOutputsTravel(more string) (parent string) {
	t := s.t
	const script = `mkdir -p "out/a b" empty; echo $TENDER_TASK_INDEX > "out/a b/новый
line?#%"; : > out/0; seq 400000 > out/big; printf '#!/bin/sh\necho ran' > tool; chmod +x tool; ln -s out/0 link`
	parent = s.succeed(fmt.Sprintf(`count: 2, command: %q, outputs: [out, "t*", empty, link, "*.none"]`, script) + more)
	child := s.succeed(`count: 2, after: [{job: ` + parent + `, outputs: true, per_task: true}], outputs: ["*"],
		args: [sh, -c, 'cd inputs/` + parent + ` && { ls; cd *; cat out/a*/*; tail -n1 out/big; wc -c < out/big | tr -d " "; ./tool; ls -d empty link; } > ../../report']` + more)
	const rest = "400000\n2688895\nran\nempty\nlink\n"
	same(t, "what the children found", s.outputs(child), map[string]string{"0/report": "0\n0\n" + rest, "1/report": "1\n1\n" + rest})

	dir := t.TempDir()
	same(t, "downloading", s.tender("outputs", parent, "--to", dir).wait(), 0)
	same(t, "an odd name", string(testkit.Must(os.ReadFile(filepath.Join(dir, "1/out/a b/новый\nline?#%")))), "1\n")
	same(t, "a file of several pieces", strings.Count(string(testkit.Must(os.ReadFile(filepath.Join(dir, "0/out/big")))), "\n"), 400000)
	return parent
}

func TestOutputsReachChildrenAndUsers(t *testing.T) {
	s := open(t)
	parent := s.checkOutputsTravel("")
	url := "http://" + s.queue.address("listen") + "/v1/jobs/" + parent + "/tasks/1/outputs/"
	req := testkit.Must(http.NewRequestWithContext(s.ctx, http.MethodGet, url+"out/big", nil))
	req.Header.Set("Range", "bytes=-14")
	resp, err := http.DefaultClient.Do(req)
	same(t, "a range", err, nil)
	defer resp.Body.Close()
	same(t, "its bytes", string(testkit.Must(io.ReadAll(resp.Body))), "399999\n400000\n")
	same(t, "its headers", []string{resp.Status, resp.Header.Get("Content-Type"), resp.Header.Get("Content-Disposition"), resp.Header.Get("X-Content-Type-Options")},
		[]string{"206 Partial Content", "application/octet-stream", "attachment; filename=big", "nosniff"})
	get := "GET /v1/jobs/" + parent + "/tasks/1/outputs/"
	same(t, "an odd name", s.reply(get+"out/a%20b/%D0%BD%D0%BE%D0%B2%D1%8B%D0%B9%0Aline%3F%23%25", ""), "200 1\n")
	same(t, "an empty file", s.reply(get+"out/0", ""), "200 ")
	mentions(t, s.reply(get+"absent", ""), "404 ", "has no output")

	dir, outside := t.TempDir(), t.TempDir()
	same(t, "linking", os.Symlink(outside, filepath.Join(dir, "0")), nil)
	same(t, "downloading through a link", s.tender("outputs", parent, "--to", dir).wait(), 1)
	same(t, "files outside", len(testkit.Must(os.ReadDir(outside))), 0)
}

func TestInvariant16OutputsComeBeforeSuccess(t *testing.T) {
	s := open(t)
	for command, want := range map[string]string{
		"true":                          `its output "out" is missing`,
		"ln -s /etc/passwd out":         "out of the sandbox",
		"mkdir out; ln -s ../.. out/up": "out of the sandbox",
		"mkdir out; ln -s . out/loop":   "leads round",
		"mkfifo out":                    "neither a file nor a directory",
		"echo lost > out; exit 3":       "exit code 3",
	} {
		id := s.submit(fmt.Sprintf(`command: %q, outputs: [out]`, command))
		same(t, command, s.wait(id).GetState(), tenderv1.JobState_JOB_STATE_FAILED)
		mentions(t, s.tasks(id)[0].GetAttempts()[0].GetReason(), want)
		same(t, "outputs that count", len(s.outputs(id)), 0)
	}
	second := s.succeed(`command: "echo $TENDER_ATTEMPT > out; test $TENDER_ATTEMPT = 2", outputs: [.], retry: {limit: 1, backoff: 1ms}, secrets: [{file: key, value: hunter2}]`)
	same(t, "the outputs of the attempt that succeeded, and no secret", s.outputs(second), map[string]string{"0/out": "2\n"})
}

func TestManyLinesAreUploadedAndShown(t *testing.T) {
	s := open(t)
	line := strings.Repeat("x", 10_000)
	file := saved(t, "lines", "\uFEFF"+strings.Repeat(line+"\r\n", 14))
	same(t, "running", s.tender("run", "--cpus", "0.1", "--each-line", file, "--", "sh", "-c", `test ${#TENDER_INPUT} = 10000`).wait(), 0)
	same(t, "it is an upload", s.job("1").GetSpec().GetInputUpload() != "", true)
	same(t, "a task's parameters", s.tasks("1")[13].GetParameters(), map[string]string{"TENDER_INPUT": line[:200]})

	binary := testkit.Must(s.UploadInputs(s.ctx, func(yield func([]byte, error) bool) { _ = yield(nil, nil) && yield([]byte{0}, nil) })).GetId()
	id := s.submit(`command: 'test "${TENDER_INPUT-unset}" = ""', input_upload: ` + binary)
	same(t, "counts", s.wait(id).GetCounts(), &tenderv1.TaskCounts{Succeeded: 1, Failed: 1})
	mentions(t, s.tasks(id)[1].GetAttempts()[0].GetReason(), "its input is not UTF-8 text")
}

func TestAJobWaitsForItsStartTime(t *testing.T) {
	s := open(t)
	at := time.Now().Add(time.Second)
	job := s.job(s.succeed(`command: "true", start_at: ` + at.Format(time.RFC3339Nano)))
	same(t, "it started early", job.GetStartedAt().AsTime().Before(at.Truncate(time.Microsecond)), false)
}

// checkLogsOutliveSandboxes deletes two sandboxes once their logs are stored.
func (s *site) checkLogsOutliveSandboxes() {
	t := s.t
	short, long := s.succeed(`command: "echo $MESOS_SANDBOX; echo warning >&2"`), s.succeed(`command: "echo $MESOS_SANDBOX; seq 500000"`)
	whole := s.stdout(long, 0)
	conn := testkit.Must(pgx.Connect(s.ctx, s.database))
	defer conn.Close(s.ctx)
	testkit.Eventually(t, func() error {
		if left, err := conn.Exec(s.ctx, "SELECT FROM log_copies"); err != nil || left.RowsAffected() > 0 {
			return fmt.Errorf("logs wait to be copied (%w)", err)
		}
		return nil
	})
	for _, id := range []string{short, long} {
		sandbox, _, _ := strings.Cut(s.stdout(id, 0), "\n")
		same(t, "deleting a sandbox", errors.Join(os.Remove(filepath.Join(sandbox, "stdout")), os.RemoveAll(sandbox)), nil)
	}
	logs := s.tender("logs", short)
	same(t, "the exit code of logs", logs.wait(), 0)
	mentions(t, logs.output.String(), "warning\n")
	same(t, "the long log has its head and tail", s.stdout(long, 0) == whole[:1<<20]+whole[len(whole)-1<<20:], true)
	logs = s.tender("logs", long)
	same(t, "the exit code after a cut", logs.wait(), 1)
	same(t, "it says what was cut", strings.Contains(logs.output.String(), fmt.Sprint(len(whole)-2<<20, " bytes were cut here")), true)
}

func TestLogsOutliveTheirSandboxes(t *testing.T) { open(t).checkLogsOutliveSandboxes() }
