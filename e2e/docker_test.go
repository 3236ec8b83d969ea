//go:build mesos

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/realmesos"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

var dockerSocket = os.Getenv("TENDER_E2E_DOCKER")

// images are made from the busybox on the PATH, which must be static, so that nothing is pulled.
var images = map[string][]string{
	"plain":      {"WORKDIR /etc"},
	"entrypoint": {`ENTRYPOINT ["/bin/echo", "entered"]`},
	"shell":      {`ENTRYPOINT ["/bin/sh", "-c"]`},
	"user":       {"USER 1000"},
}

// prepareDocker imports the images, and builds an executor that needs no C library.
var prepareDocker = sync.OnceValue(func() (executor string) {
	script := `set -e; cd "$1"; mkdir -p tree/bin tree/etc; cp "$(command -v busybox)" tree/bin; tree/bin/busybox --install tree/bin
		split=$(command -v split); rm -f tree/bin/split; cp "$split" tree/bin; cp --parents $(ldd "$split" | grep -o '/[^ ]*') tree # Debian's busybox has none
		tar -C tree -cf tree.tar .`
	mustRun(exec.Command("sh", "-c", script, "sh", binDir))
	for name, changes := range images {
		line := []string{"-H", "unix://" + dockerSocket, "import", "--change", "ENV PATH=/bin"}
		for _, change := range changes {
			line = append(line, "--change", change)
		}
		mustRun(exec.Command("docker", append(line, filepath.Join(binDir, "tree.tar"), "tender.invalid/"+name)...))
	}
	executor = filepath.Join(binDir, "static")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", executor, "../cmd/job-queue")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	mustRun(build)
	return executor
})

func mustRun(cmd *exec.Cmd) {
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(cmd.String() + ": " + err.Error() + ": " + string(output))
	}
}

func openDocker(t *testing.T, agentFlags ...string) *site {
	t.Helper()
	return openDockerAgents(t, 1, agentFlags...)
}

func openDockerAgents(t *testing.T, agents int, agentFlags ...string) *site {
	t.Helper()
	if dockerSocket == "" {
		t.Fatal("TENDER_E2E_DOCKER must name the socket of a Docker daemon")
	}
	// The tests take turns, since an agent fails to start if a container goes while it lists them.
	// It spares the containers of any other Mesos on this Docker.
	agentFlags = append(agentFlags, smallAgent, "--containerizers=docker,mesos", "--docker_socket="+dockerSocket, "--no-docker_kill_orphans", "--docker_remove_delay=0secs")
	s, _ := openRealAlone(t, realmesos.Config{Agents: slices.Repeat([][]string{agentFlags}, agents)}, "TENDER_EXECUTOR_BINARY="+prepareDocker())
	return s
}

func image(name string) string { return `, container: {image: "tender.invalid/` + name + `"}` }

func (s *site) upload(name, text string) string {
	return ", uploads: [" + testkit.Must(s.UploadFiles(s.ctx, saved(s.t, name, text))).GetId() + "]"
}

func (s *site) failure(fields string) *tenderv1.Attempt {
	s.t.Helper()
	id := s.submit(fields)
	same(s.t, "state", s.wait(id).GetState(), tenderv1.JobState_JOB_STATE_FAILED)
	same(s.t, "attempts", s.attempts(id), 1)
	return s.tasks(id)[0].GetAttempts()[0]
}

func TestDockerFilesAreInTheWorkingDirectory(t *testing.T) {
	s := openDocker(t, "--sandbox_directory=/elsewhere")
	files, foreign := s.upload("note", "hello\n"), s.upload("café", "outside ASCII\n")
	for fields, want := range map[string]string{
		`command: cat note` + files:   "hello\n",
		`args: [cat, note]` + files:   "hello\n",
		`command: cat café` + foreign: "outside ASCII\n",
		`command: pwd`:                "/etc\n",
	} {
		same(t, fields, s.stdout(s.succeed(fields+image("plain")), 0), want)
	}
}

func TestDockerAnImagesUserHoldsUnlessTheJobUsesItsSandbox(t *testing.T) {
	s := openDocker(t)
	same(t, "with no files", s.stdout(s.succeed(`command: id -u`+image("user")), 0), "1000\n")
	same(t, "with files", s.stdout(s.succeed(`command: cp note copy && cat copy`+s.upload("note", "hello\n")+image("user")), 0), "hello\n")
	same(t, "map", s.results(s.succeed(`executor: {}, inputs: [one], command: cat` + image("user")))[0], "one\n")
}

func TestDockerAnEntryPointTakesArgsAndNothingElse(t *testing.T) {
	s := openDocker(t)
	same(t, "args", s.stdout(s.succeed(`args: [a, b]`+image("entrypoint")), 0), "entered a b\n")
	same(t, "command", s.stdout(s.succeed(`command: echo hi`+image("entrypoint")), 0), "hi\n")
	mapped := s.succeed(`executor: {}, inputs: [one], command: "tr a-z A-Z; test -f café"` + s.upload("café", "") + image("entrypoint"))
	same(t, "map", s.results(mapped)[0], "ONE\n")
}

func TestDockerSecretsAreOnNoCommandLine(t *testing.T) {
	s := openDocker(t)
	const secret, want = `, secrets: [{env: TOKEN, value: "hunter2\n'$x'"}]`, "hunter2\n'$x'\n"
	const show = `'echo "$TOKEN"'`
	same(t, "command", s.stdout(s.succeed(`command: `+show+secret+image("plain")), 0), want)
	same(t, "an image's user", s.stdout(s.succeed(`args: [sh, -c, `+show+`]`+secret+image("user")), 0), want)
	same(t, "an entry point", s.stdout(s.succeed(`args: [`+show+`]`+secret+image("shell")), 0), want)
	same(t, "no network", s.stdout(s.succeed(`command: `+show+`, container: {image: tender.invalid/plain, networks: [{name: none}]}`+secret), 0), want)
	same(t, "map", s.results(s.succeed(`executor: {}, inputs: [one], command: "read line; echo $TOKEN"` + secret + image("user")))[0], "hunter2 '$x'\n")
	s.keptFromMesos()
}

func TestDockerOutputsTravel(t *testing.T) {
	s := openDocker(t)
	s.checkOutputsTravel(image("user"))
	same(t, "behind an entry point", s.outputs(s.succeed(`args: ["echo hi > out"], outputs: [out]`+image("shell"))), map[string]string{"0/out": "hi\n"})
	same(t, "a missing one", s.failure(`command: "true", outputs: [out]`+image("plain")).GetReason(), `its output "out" is missing`)

	id := s.submit(`command: "trap 'echo stopping; exit' TERM; echo ready; while sleep 0.1; do :; done", outputs: [out]` + image("plain"))
	for piece, err := range s.ReadLog(s.ctx, &tenderv1.ReadLogRequest{Id: id, Follow: true}) {
		if string(testkit.Must(piece, err).GetData()) == "ready\n" {
			s.kill(id)
		}
	}
	same(t, "a kill reaches the command", s.stdout(id, 0), "ready\nstopping\n")
}

func TestDockerTheExampleWorkflowRunsOnTwoAgents(t *testing.T) {
	s := openDockerAgents(t, 2)
	// An agent has room for one task at a time, so the shards spread over both.
	for _, flags := range [][]string{{}, {"--image", "tender.invalid/plain"}} {
		run := s.tender(slices.Concat([]string{"run", "--cpus", "1.5"}, flags, []string{"../examples/wordcount/workflow.yaml"})...)
		same(t, "the exit code", run.wait(), 0)
	}
	for _, ids := range [][2]string{{"2", "3"}, {"6", "7"}} {
		agents := map[string]bool{}
		for _, shard := range s.tasks(ids[0]) {
			agents[shard.GetAttempts()[0].GetAgentId()] = true
		}
		same(t, "the agents of job "+ids[0], len(agents), 2)
		same(t, "the total of job "+ids[1], s.outputs(ids[1]), map[string]string{"0/total": "64\n"})
	}
}

func TestDockerEndsAreReadRightly(t *testing.T) {
	s := openDocker(t)
	same(t, "exit", s.failure(`command: exit 3`+image("plain")).GetReason(), "exit code 3")
	mentions(t, s.failure(`command: "true", user: nobody`+image("plain")).GetReason(), "could not start", "unable to find user nobody")
	mentions(t, s.failure(`args: [tail, /dev/zero]`+image("plain")).GetReason(), "exit code 137", "passes its memory")

	// The first end of an executor costs no retry, and the second is its lone task's fault.
	id := s.submit(`executor: {}, inputs: [one], command: "sleep 1; kill -QUIT 1; sleep 600"` + image("plain"))
	same(t, "state", s.wait(id).GetState(), tenderv1.JobState_JOB_STATE_FAILED)
	// Mesos takes a container that ends before it has been inspected for one that could not start.
	attempts := s.tasks(id)[0].GetAttempts()
	mentions(t, attempts[0].GetReason(), "its executor ")
	if last := attempts[len(attempts)-1].GetReason(); !strings.HasPrefix(last, "its executor could not start: Failed to launch container") {
		same(t, "attempts", len(attempts), 2)
		same(t, "the last reason", last, "its executor ended, with no other task on it")
	}
}

func TestDockerASlowPullIsNamed(t *testing.T) {
	s := openDocker(t, "--executor_registration_timeout=3secs")
	registry, _ := silentServer(t)
	reason := s.failure(`command: "true", container: {image: "` + registry + `/slow"}`).GetReason()
	mentions(t, reason, "--executor_registration_timeout", "pulling")
	same(t, "it blames a fetch", strings.HasPrefix(reason, "fetch"), false)
}

func TestDockerOnAnAgentThatLacksItSaysSo(t *testing.T) {
	s, _ := openReal(t, realmesos.Config{Agents: [][]string{{smallAgent}}})
	id := s.submit(`command: "true", at_most_once: true` + image("plain"))
	s.wait(id)
	mentions(t, s.tasks(id)[0].GetAttempts()[0].GetReason(), "lacks the job's containerizer")
}

func TestDockerKillGraceHoldsAndUseIsSampled(t *testing.T) {
	s := openDocker(t)
	// The work is in a shell below the first, and outlasts both Mesos's own grace and Tender's repeat of the kill.
	const script = `env: {SCRIPT: "trap 'echo term; sleep 7; echo saved; exit 1' TERM; echo ready; while :; do sleep 0.1; done"}`
	for grace, want := range map[string]string{"10m": "ready\nterm\nsaved\n", "1s": "ready\nterm\n"} {
		id := s.submit(`command: 'sh -c "$SCRIPT"; true', kill_grace: ` + grace + ", " + script + image("plain"))
		testkit.Eventually(t, func() error {
			if attempts := s.tasks(id)[0].GetAttempts(); len(attempts) == 0 || attempts[0].GetPeakMemoryBytes() == 0 || s.stdout(id, 0) == "" {
				return fmt.Errorf("it is not ready and sampled: %v", attempts)
			}
			return nil
		})
		s.kill(id)
		same(t, "with a grace of "+grace, s.stdout(id, 0), want)
	}
}
