//go:build spark && mesos

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tender-scheduler/tender/internal/testing/realmesos"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

const (
	driverClass   = "org.apache.spark.deploy.SparkSubmit"
	executorClass = "org.apache.spark.executor.CoarseGrainedExecutorBackend"
)

// sparkCluster has two agents. The first holds a driver and an executor, and the second one more executor.
type sparkCluster struct {
	*sparkSite
	mesos *realmesos.Cluster
}

// openSparkCluster is not parallel, since each test starts several JVMs.
func openSparkCluster(t *testing.T) sparkCluster {
	t.Helper()
	library := os.Getenv("TENDER_E2E_LIBMESOS")
	if library == "" {
		t.Skip("TENDER_E2E_LIBMESOS names no libmesos with JNI")
	}
	if realMesos == "" || os.Getenv("TENDER_E2E_SPARK_EXAMPLES") == "" {
		t.Fatal("TENDER_E2E_MESOS must name Mesos's programs, and TENDER_E2E_SPARK_EXAMPLES a jar with SparkPi")
	}
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1") // for the agents' tasks
	credentials := writeFile(t, t.TempDir()+"/credentials", `{"credentials": [{"principal": "spark", "secret": "hunter2"}]}`)
	mesos := startRealMesos(t, realmesos.Config{
		Resolvable:  true,
		MasterFlags: []string{"--authenticate_frameworks", "--credentials=" + credentials},
		Agents:      [][]string{{"--resources=cpus:2;mem:4096", "--attributes=drivers:yes"}, {"--resources=cpus:1;mem:2048"}},
	})
	flags := []string{"--mesos", "http://" + mesos.Address}
	for _, property := range []string{"spark.ui.enabled=false", "spark.mesos.principal=spark", "spark.mesos.secret=hunter2"} {
		flags = append(flags, "--spark-conf", driverDefault+property)
	}
	return sparkCluster{openSpark(t, realSparkHome(), flags...), mesos}
}

// submitPi starts a SparkPi that computes only once it has an executor on each agent.
func (c sparkCluster) submitPi(flags ...string) (id string) {
	c.t.Helper()
	for _, property := range []string{
		"spark.mesos.driverEnv.MESOS_NATIVE_JAVA_LIBRARY=" + os.Getenv("TENDER_E2E_LIBMESOS"),
		"spark.mesos.driver.constraints=drivers:yes",
		"spark.cores.max=2",
		"spark.scheduler.minRegisteredResourcesRatio=1",
		"spark.scheduler.maxRegisteredResourcesWaitingTime=1h",
	} {
		flags = append(flags, "--conf", property)
	}
	return c.submitDriver(append(flags, "--class", "org.apache.spark.examples.SparkPi", os.Getenv("TENDER_E2E_SPARK_EXAMPLES"), "20")...)
}

// holdPi starts a supervised SparkPi that cannot finish until agent2 is started again.
func (c sparkCluster) holdPi() (id string, driver, executor int) {
	c.t.Helper()
	c.mesos.Kill("agent2")
	id = c.submitPi("--supervise")
	c.awaitLog(id, "Registered executor")
	return id, c.jvm(driverClass), c.jvm(executorClass)
}

func (c sparkCluster) awaitLog(id, text string) {
	c.t.Helper()
	spawn(c.t, "TENDER_SERVER="+c.dev.address("listen"), "tender", "logs", "--follow", id).await(text)
}

// jvm is the process on the first agent that runs a class.
func (c sparkCluster) jvm(class string) (pid int) {
	c.t.Helper()
	for _, pid := range c.mesos.Processes("agent1") {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it may have exited
		if args := strings.Split(string(line), "\x00"); strings.HasSuffix(args[0], "java") && slices.Contains(args, class) {
			return pid
		}
	}
	c.t.Fatal("no process runs", class)
	return 0
}

// awaitNothingLeft returns how many executors each of Spark's frameworks had, once they and all processes are gone.
func (c sparkCluster) awaitNothingLeft() (executors []int) {
	c.t.Helper()
	testkit.Eventually(c.t, func() error {
		registered, _ := c.mesos.Frameworks()
		if pids := append(c.mesos.Processes("agent1"), c.mesos.Processes("agent2")...); len(pids) > 0 || len(registered) != 1 {
			return fmt.Errorf("processes %v are left, and with Tender's own, frameworks %v", pids, registered)
		}
		return nil
	})
	_, completed := c.mesos.Frameworks()
	for _, framework := range completed {
		contains(c.t, framework.ID, "tender-driver-")
		executors = append(executors, len(framework.CompletedTasks))
	}
	return executors
}

func TestSparkExecutorsComputePi(t *testing.T) {
	c := openSparkCluster(t)
	id := c.submitPi()
	c.awaitLog(id, "Registered executor")
	c.tender(0, "wait", id)
	contains(t, c.tender(0, "logs", id), "Pi is roughly 3.1")
	contains(t, c.sparkSubmit(0, "--status", id), `"driverState" : "FINISHED"`, "TASK_FINISHED")
	same(t, "executors by framework", c.awaitNothingLeft(), []int{2})
}

func TestSparkExecutorsEndWithASupervisedDriverWhichComesBack(t *testing.T) {
	c := openSparkCluster(t)
	id, driver, executor := c.holdPi()
	same(t, "killing the driver", syscall.Kill(driver, syscall.SIGKILL), nil)
	awaitGone(t, driver, executor)
	same(t, "starting agent2", c.mesos.Start("agent2"), nil)
	testkit.Eventually(t, func() error {
		if registered, completed := c.mesos.Frameworks(); len(registered)+len(completed) < 3 {
			return fmt.Errorf("the second attempt has no framework: %v", registered)
		}
		return nil
	})
	c.tender(0, "wait", id)
	contains(t, c.tender(0, "logs", id), "Pi is roughly 3.1")
	same(t, "executors by framework", c.awaitNothingLeft(), []int{1, 2})
}

func TestSparkExecutorsEndWhenTheirDriverIsKilled(t *testing.T) {
	c := openSparkCluster(t)
	id, _, _ := c.holdPi()
	contains(t, c.sparkSubmit(0, "--kill", id), id+" is killed successfully")
	c.tender(1, "wait", id)
	same(t, "executors by framework", c.awaitNothingLeft(), []int{1})
	contains(t, c.call("GET", "status/"+id, "").Message, "TASK_KILLED")
}
