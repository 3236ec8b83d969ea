//go:build spark

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// openRealSpark needs pyspark's programs, and Java, on the PATH.
func openRealSpark(t *testing.T) *sparkSite {
	t.Helper()
	t.Parallel()
	return openSpark(t, realSparkHome(), "--agent", "cpus:2;mem:4096", "--spark-conf", driverDefault+"spark.ui.enabled=false")
}

const driverDefault = "spark.mesos.dispatcher.driverDefault."

func realSparkHome() string {
	return strings.TrimSpace(string(testkit.Must(exec.Command("find_spark_home.py").Output())))
}

// sparkSubmit returns the real client's output, once it has exited as expected.
func (s *sparkSite) sparkSubmit(exitCode int, args ...string) string {
	s.t.Helper()
	// By default the client is silent about all but errors.
	conf := filepath.Dir(writeFile(s.t, s.t.TempDir()+"/log4j2.properties", `rootLogger.level = info
logger.rest.name = org.apache.spark.deploy.rest
logger.rest.level = info
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
`))
	cmd := exec.CommandContext(s.t.Context(), "spark-submit", append([]string{
		"--master", "mesos://" + s.dev.address("spark-listen"), "--deploy-mode", "cluster", "--conf", "spark.master.rest.enabled=true",
	}, args...)...)
	cmd.Env = append(environment(), "SPARK_LOCAL_IP=127.0.0.1", "LC_ALL=C.UTF-8", "SPARK_CONF_DIR="+conf)
	out, _ := cmd.CombinedOutput() // the exit code says it all
	same(s.t, "the exit code after "+string(out), cmd.ProcessState.ExitCode(), exitCode)
	return string(out)
}

func (s *sparkSite) submitDriver(args ...string) (id string) {
	s.t.Helper()
	return regexp.MustCompile(`driver-\d{14}-\d+`).FindString(s.sparkSubmit(0, args...))
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func TestRealSparkComputesAndReportsItsStatus(t *testing.T) {
	s := openRealSpark(t)
	id := s.submitDriver("../examples/pi.py", "400")
	s.tender(0, "wait", id)
	contains(t, s.tender(0, "logs", id), "pi is about 3.142")
	contains(t, s.sparkSubmit(0, "--status", id), `"driverState" : "FINISHED"`, "TASK_FINISHED")

	contains(t, s.sparkSubmit(1, "--conf", "spark.mesos.dispatcher.queue=nope", "../examples/pi.py"), "spark.mesos.dispatcher.queue", "there is no queue")
}

func TestRealSparkDriverFailsOnceAndThenGetsAllThatItWasGiven(t *testing.T) {
	s, dir := openRealSpark(t), t.TempDir()
	library, data := writeFile(t, dir+"/library.py", "WORD = 'imported'"), writeFile(t, dir+"/data.txt", "shipped")
	app := writeFile(t, dir+"/my app.py", `
import os, sys, library
if os.environ["TENDER_ATTEMPT"] == "1":
    sys.exit(3)
from pyspark import SparkContext, SparkFiles
conf = SparkContext().getConf()
print(sys.argv[1:], library.WORD, open(SparkFiles.get("data.txt")).read(), [conf.get("spark.x." + key) for key in ("plain", "password")])
`)
	const odd = "it's \"$HOME\" `x`\n\\ é"
	id := s.submitDriver("--supervise", "--py-files", library, "--files", data, "--conf", "spark.x.plain="+odd, "--conf", "spark.x.password="+odd+"2", app, odd, "", "~")
	s.tender(0, "wait", id)
	const printed = `'it\'s "$HOME" ` + "`x`" + `\n\\ é%s'`
	contains(t, s.tender(0, "logs", id), fmt.Sprintf("["+printed+", '', '~'] imported shipped ["+printed+", "+printed+"]", "", "", "2"))
	contains(t, s.tender(0, "status", id), "exit code 3")
}

func TestRealSparkKillsARunningDriver(t *testing.T) {
	s, dir := openRealSpark(t), t.TempDir()
	id := s.submitDriver("--supervise", writeFile(t, dir+"/sleep.py", fmt.Sprintf("import os, time\nopen(%q, 'w').write(str(os.getpid()))\ntime.sleep(600)", dir+"/pid")))
	pid := awaitPID(t, dir+"/pid")
	contains(t, s.sparkSubmit(0, "--kill", id), id+" is killed successfully")
	s.tender(1, "wait", id)
	awaitGone(t, pid)
	contains(t, s.call("GET", "status/"+id, "").Message, "TASK_KILLED")
}
