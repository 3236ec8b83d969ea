//go:build kubernetes && kubelet

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

const (
	tenderImage, postgresImage, pauseImage = "localhost/tender:dev", "docker.io/library/postgres:15", "localhost/pause:dev"

	// A script may wait for several rollouts.
	scriptDeadline = 4 * testkit.Deadline
)

// realNode is a whole Kubernetes, in namespaces and a cgroup of its own. Its images come from Docker.
type realNode struct {
	t   *testing.T
	dir string
	pid int
	// env is added to each script's variables.
	env []string
}

func startRealNode(t *testing.T) *realNode {
	t.Helper()
	n := &realNode{t: t, dir: t.TempDir()}
	n.saveImages()
	var output transcript
	cmd := exec.CommandContext(t.Context(), testkit.Must(filepath.Abs("testdata/node.sh")), makeCgroup(t))
	cmd.Dir, cmd.Stdout, cmd.Stderr = n.dir, &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS,
	}
	same(t, "starting the node", cmd.Start(), nil)
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed
	n.pid = cmd.Process.Pid
	testkit.Eventually(t, func() error {
		if !strings.Contains(output.String(), "The node has started.") {
			return fmt.Errorf("node.sh has printed: %s", &output)
		}
		return nil
	})
	n.run("kubectl wait --for=create node/node --timeout=2m && kubectl wait --for=condition=Ready node/node --timeout=2m")
	return n
}

// saveImages adds one for each pod's first process, which has only to reap orphans.
func (n *realNode) saveImages() {
	cmd := exec.Command("sh", "-ec", `docker build --quiet --tag $1 - && docker save --output images.tar "$@" && docker rmi $1`, "sh", pauseImage, tenderImage, postgresImage)
	cmd.Dir, cmd.Stdin = n.dir, strings.NewReader("FROM "+tenderImage+"\n"+`CMD ["sh", "-c", "while :; do sleep 1000 & wait; done"]`)
	if output, err := cmd.CombinedOutput(); err != nil {
		n.t.Fatalf("Docker must have %s and %s: %v\n%s", tenderImage, postgresImage, err, output)
	}
}

// makeCgroup makes a parent for the pods in each hierarchy.
func makeCgroup(t *testing.T) (name string) {
	t.Helper()
	name = "tender-" + rand.Text()
	hierarchies := testkit.Must(filepath.Glob("/sys/fs/cgroup/*/cgroup.sane_behavior"))
	if len(hierarchies) == 0 {
		t.Fatal("the node needs cgroup v1")
	}
	for _, file := range hierarchies {
		same(t, "making a cgroup", os.MkdirAll(filepath.Join(filepath.Dir(file), name), 0o755), nil)
	}
	t.Cleanup(func() {
		for _, parent := range testkit.Must(filepath.Glob("/sys/fs/cgroup/*/" + name)) {
			testkit.Eventually(t, func() error { return removeCgroup(parent) })
		}
	})
	return name
}

func removeCgroup(dir string) error {
	for _, entry := range testkit.Must(os.ReadDir(dir)) {
		if entry.IsDir() {
			if err := removeCgroup(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(dir)
}

// try runs a script on the node, in the checkout.
func (n *realNode) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(n.t.Context(), scriptDeadline)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nsenter", fmt.Sprint("--target=", n.pid), "--mount", "--net", "--pid", "--uts",
		"sh", "-ec", `cd "$0"`+"\n"+script, testkit.Must(filepath.Abs("..")))
	cmd.Env = slices.Concat(environment(), n.env, []string{
		"PATH=" + binDir + ":" + os.Getenv("PATH"), "KUBECONFIG=" + n.dir + "/kubeconfig", "KUBECACHEDIR=" + n.dir + "/cache",
	})
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// run returns the output of a script that has succeeded.
func (n *realNode) run(script string) string {
	n.t.Helper()
	output, err := n.try(script)
	if err != nil {
		state, _ := n.try(`set +e; tail -n 5 ` + n.dir + `/*.log; kubectl get pods,events --all-namespaces
			kubectl -n tender logs --selector app.kubernetes.io/component --all-containers --prefix`)
		n.t.Fatalf("%s: %v\n%s\n%s", script, err, output, state)
	}
	return output
}

// await repeats a script until it succeeds.
func (n *realNode) await(script string) {
	n.t.Helper()
	testkit.Eventually(n.t, func() error {
		if output, err := n.try(script); err != nil {
			return fmt.Errorf("%s: %w\n%s", script, err, output)
		}
		return nil
	})
}
