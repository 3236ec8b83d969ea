package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// sparkSite is a tender dev that serves spark-submit.
type sparkSite struct {
	t    *testing.T
	line []string
	dev  *process
}

func openSpark(t *testing.T, sparkHome string, flags ...string) *sparkSite {
	t.Helper()
	s := &sparkSite{t: t, line: append([]string{
		"SPARK_HOME=" + sparkHome, "tender", "dev", "--listen", anyPort, "--spark-listen", anyPort, "--database", dbtest.New(t), "--data", t.TempDir(),
	}, flags...)}
	s.start()
	return s
}

func (s *sparkSite) start() {
	s.dev = spawn(s.t, s.line...)
	s.dev.await("Tender is ready")
}

// tender returns a command's output, once it has exited as expected.
func (s *sparkSite) tender(exitCode int, args ...string) string {
	s.t.Helper()
	p := spawn(s.t, append([]string{"TENDER_SERVER=" + s.dev.address("listen"), "tender"}, args...)...)
	same(s.t, fmt.Sprint("the exit code of ", args), p.wait(), exitCode)
	return p.output.String()
}

func (s *sparkSite) call(method, path, body string) (reply struct{ SubmissionID, DriverState, Message string }) {
	url := "http://" + s.dev.address("spark-listen") + "/v1/submissions/" + path
	resp, err := http.DefaultClient.Do(testkit.Must(http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body))))
	same(s.t, "calling", err, nil)
	defer resp.Body.Close()
	same(s.t, "decoding", json.NewDecoder(resp.Body).Decode(&reply), nil)
	return reply
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	same(t, "making a directory", os.MkdirAll(filepath.Dir(name), 0o755), nil)
	same(t, "writing a file", os.WriteFile(name, []byte(text), 0o755), nil)
	return name
}

// scriptedSpark is a Spark whose applications are shell scripts.
func scriptedSpark(t *testing.T) (home string) {
	t.Helper()
	home = t.TempDir()
	writeFile(t, home+"/bin/spark-submit", `#!/bin/sh
echo "master $4;$SPARK_SUBMIT_OPTS"
for last; do :; done
exec sh "$last"
`)
	return home
}

func (s *sparkSite) create(script, properties string) string {
	s.t.Helper()
	app := writeFile(s.t, s.t.TempDir()+"/app.sh", script)
	reply := s.call("POST", "create", `{"action": "CreateSubmissionRequest", "clientSparkVersion": "3.5.5", "mainClass": "", "appArgs": [],
		"appResource": "file:`+app+`", "environmentVariables": {},
		"sparkProperties": {"spark.app.name": "app", "spark.driver.memory": "64m", `+properties+`}}`)
	same(s.t, "the message", reply.Message, "")
	return reply.SubmissionID
}

func TestSupervisedDriverOutlivesARestartAndGetsANewFrameworkID(t *testing.T) {
	t.Parallel()
	s, dir := openSpark(t, scriptedSpark(t), "--agent", "cpus:2;mem:1024"), t.TempDir()
	id := s.create(`echo "$SPARK_SUBMIT_OPTS" >> `+dir+`/options; test -e `+dir+`/go && echo "$TOKEN"`,
		`"spark.driver.supervise": "true", "spark.mesos.driver.secret.values": "hunter2", "spark.mesos.driver.secret.envkeys": "TOKEN"`)
	testkit.Eventually(t, func() error {
		if reply := s.call("GET", "status/"+id, ""); reply.DriverState != "RETRYING" || !strings.Contains(reply.Message, "exited with status 1") {
			return fmt.Errorf("the status is %v", reply)
		}
		return nil
	})
	s.dev.signal(syscall.SIGTERM)
	s.dev.wait()
	writeFile(t, dir+"/go", "")
	s.start()

	s.tender(0, "wait", id)
	same(t, "state", s.call("GET", "status/"+id, "").DriverState, "FINISHED")
	output := s.tender(0, "logs", id)
	same(t, "master and secret in "+output, []bool{strings.Contains(output, "master local[1];"), strings.Contains(output, "hunter2")}, []bool{true, true})
	ids := strings.Fields(string(testkit.Must(os.ReadFile(dir + "/options"))))
	same(t, fmt.Sprint("framework ids differ in ", ids), ids[0] != ids[len(ids)-1], true)
	for _, shown := range []string{s.tender(0, "list"), s.tender(0, "status", id), s.tender(0, "status", id, "-o", "json"), s.dev.output.String() + id} {
		same(t, "the id and the secret in "+shown, []bool{strings.Contains(shown, id), strings.Contains(shown, "hunter2")}, []bool{true, false})
	}
}

func TestDriversMasterIsTheMesosCluster(t *testing.T) {
	t.Parallel()
	master := tapMesos(t).URL
	s := openSpark(t, scriptedSpark(t), "--mesos", master)
	id := s.create("true", `"spark.driver.cores": "0.5"`)
	s.tender(0, "wait", id)
	first, _, _ := strings.Cut(s.tender(0, "logs", "--stdout", id), ";")
	same(t, "output", first, "master mesos://"+strings.TrimPrefix(master, "http://"))
}

func TestDriversStartInTheOrderOfTheirQueuesPriorities(t *testing.T) {
	t.Parallel()
	s := openSpark(t, scriptedSpark(t), "--agent", "cpus:1;mem:1024",
		"--spark-conf", "spark.mesos.dispatcher.queue.hi=2.5", "--spark-conf", "spark.mesos.dispatcher.queue.lo=-1")
	order, ids := filepath.Join(t.TempDir(), "order"), []string{"wait"}
	s.tender(0, "agents", "cordon", "agent1")
	for _, name := range []string{"lo 1", "default 1", "hi 1", "default 2", "hi 2"} {
		ids = append(ids, s.create("echo "+name+" >> "+order, `"spark.mesos.dispatcher.queue": "`+strings.Fields(name)[0]+`"`))
	}
	s.tender(0, "agents", "uncordon", "agent1")
	s.tender(0, ids...)
	same(t, "order", string(testkit.Must(os.ReadFile(order))), "hi 1\nhi 2\ndefault 1\ndefault 2\nlo 1\n")
}
