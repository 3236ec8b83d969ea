//go:build browser && spark

package ui_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

func TestRealSparkDriversPageShowsItsRun(t *testing.T) {
	home := strings.TrimSpace(string(testkit.Must(exec.Command("find_spark_home.py").Output())))
	spark := testkit.Listen(t)
	u := startWith(t, jobqueue.Config{Spark: jobqueue.SparkConfig{Listener: spark, Conf: []string{"spark.mesos.dispatcher.driverDefault.spark.ui.enabled=false"}}})
	submit := exec.CommandContext(t.Context(), "spark-submit", "--master", "mesos://"+spark.Addr().String(), "--deploy-mode", "cluster", "--name", "Pi",
		"--conf", "spark.master.rest.enabled=true", "--conf", "spark.mesos.executor.home="+home, "../../../../examples/pi.py", "400")
	submit.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	if out, err := submit.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	u.origin = "http://" + spark.Addr().String()
	u.open("/")
	u.click("tbody a", "Pi")
	u.sees("[aria-label=Summary]", "Submission iddriver-")
	u.sees(".log", "pi is about 3.142")
	u.sees("#state", "Succeeded")
	u.click("[aria-label=Stream] a", "stderr")
	u.sees(".log", "SparkContext")
}
