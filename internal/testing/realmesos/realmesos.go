// Package realmesos runs a real Mesos master and agents for one test, on Linux, and breaks them.
package realmesos

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

const master = "master"

// Config says what to run.
type Config struct {
	// Bin is the directory of mesos-master and mesos-agent. The agents take MESOS_* variables as flags.
	Bin         string
	MasterFlags []string
	// Tick is the allocation interval, as Mesos writes it. The default is short.
	Tick string
	// Agents has the flags of agent1, agent2 and so on.
	Agents [][]string
	// Resolvable has the servers tell Mesos their address as their hostname, for frameworks that connect to it.
	Resolvable bool
}

// Cluster has a loopback address to itself, so its ports are the same after a restart.
type Cluster struct {
	// Address is the master's.
	Address string

	tb         testing.TB
	dir, ip    string
	resolvable bool
	lines      map[string][]string // by hostname
	running    map[string]*exec.Cmd
}

// Start returns once the agents have registered. The cluster and its tasks end with the test.
func Start(tb testing.TB, cfg Config) *Cluster {
	tb.Helper()
	ip := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(250), rand.N(250), 1+rand.N(250))
	dir := testkit.Must(os.MkdirTemp("", "tender-mesos-")) //nolint:usetesting // a failed test keeps it
	c := &Cluster{Address: ip + ":5050", tb: tb, dir: dir, ip: ip, resolvable: cfg.Resolvable, lines: map[string][]string{}, running: map[string]*exec.Cmd{}}
	tb.Cleanup(c.close)
	c.check(os.Chmod(dir, 0o755)) // for tasks of other users
	c.lines[master] = append([]string{
		filepath.Join(cfg.Bin, "mesos-master"), "--port=5050", "--allocation_interval=" + cmp.Or(cfg.Tick, "200ms"), "--agent_ping_timeout=1secs", "--max_agent_ping_timeouts=6",
	}, cfg.MasterFlags...)
	for i, flags := range cfg.Agents {
		name := fmt.Sprint("agent", i+1)
		c.lines[name] = append([]string{
			filepath.Join(cfg.Bin, "mesos-agent"), fmt.Sprint("--port=", 5051+i), "--master=" + c.Address, "--registration_backoff_factor=100ms",
			"--runtime_dir=" + c.path(name, "run"), "--fetcher_cache_dir=" + c.path(name, "cache"), "--docker_store_dir=" + c.path(name, "images"),
			"--gc_disk_headroom=0",
		}, flags...)
	}
	c.check(c.Start(master))
	c.awaitAgents(0)
	for i := range cfg.Agents {
		c.check(c.Start(fmt.Sprint("agent", i+1)))
	}
	c.awaitAgents(len(cfg.Agents))
	return c
}

func (c *Cluster) awaitAgents(want int) {
	testkit.Eventually(c.tb, func() error {
		var listed struct{ Slaves []struct{ ID string } }
		if err := c.get("/slaves", &listed); err != nil || len(listed.Slaves) == want {
			return err
		}
		return fmt.Errorf("%d of %d agents have registered: see the logs in %s", len(listed.Slaves), want, c.dir)
	})
}

// AgentID is the id that the master has for a hostname.
func (c *Cluster) AgentID(hostname string) string {
	var listed struct {
		Slaves []struct{ ID, Hostname string }
	}
	c.check(c.get("/slaves", &listed))
	return listed.Slaves[slices.IndexFunc(listed.Slaves, func(a struct{ ID, Hostname string }) bool { return a.Hostname == hostname })].ID
}

// Framework is one that the master knows, with its tasks.
type Framework struct {
	ID, Name       string
	Tasks          []Task
	CompletedTasks []Task `json:"completed_tasks"`
}

// Task has a state such as TASK_RUNNING.
type Task struct{ State string }

// Frameworks returns those that are registered, and those that have been removed.
func (c *Cluster) Frameworks() (registered, completed []Framework) {
	var listed struct {
		Frameworks []Framework
		Completed  []Framework `json:"completed_frameworks"`
	}
	c.check(c.get("/frameworks", &listed))
	return listed.Frameworks, listed.Completed
}

func (c *Cluster) get(path string, reply any) error {
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + c.Address + path)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(reply)
}

// Call sends the master a call of its operator API, in JSON.
func (c *Cluster) Call(call string) error {
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Post("http://"+c.Address+"/api/v1", "application/json", bytes.NewBufferString(call))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s", call, resp.Status)
	}
	return nil
}

// Start runs a server that Kill has ended.
func (c *Cluster) Start(hostname string) error {
	log, err := os.OpenFile(c.path(hostname+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	line, advertised := c.lines[hostname], hostname
	if c.resolvable {
		advertised = c.ip
	}
	cmd := exec.Command(line[0], slices.Concat(line[1:], []string{"--ip=" + c.ip, "--hostname=" + advertised, "--work_dir=" + c.path(hostname)})...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "LIBPROCESS_IP="+c.ip), log, log
	c.running[hostname] = cmd
	return cmd.Start()
}

// Kill ends a server. An agent's tasks run on.
func (c *Cluster) Kill(hostname string) {
	if cmd := c.running[hostname]; cmd != nil && cmd.Process != nil {
		_ = cmd.Process.Kill() // it may have exited
		_ = cmd.Wait()         // reports the signal
	}
	delete(c.running, hostname)
}

// RestartMaster kills the master and starts it with its registry. Now and then one that gets requests as it starts hangs in
// libprocess's initialization, and answers them all with 404. That is restarted again, as a supervisor's health check would have it.
func (c *Cluster) RestartMaster() error {
	const tries, patience = 3, 20 * time.Second
	initializations := func() int {
		return bytes.Count(testkit.Must(os.ReadFile(c.path(master+".log"))), []byte("Using 'hierarchical' allocator"))
	}
	for range tries {
		c.Kill(master)
		before := initializations()
		if err := c.Start(master); err != nil {
			return err
		}
		for began := time.Now(); time.Since(began) < patience; time.Sleep(50 * time.Millisecond) {
			if initializations() > before {
				return nil
			}
		}
	}
	return fmt.Errorf("the master does not start: see its log in %s", c.dir)
}

// Partition freezes an agent. Its tasks run on.
func (c *Cluster) Partition(hostname string) error {
	return c.running[hostname].Process.Signal(syscall.SIGSTOP)
}

// Heal ends a Partition.
func (c *Cluster) Heal(hostname string) error {
	return c.running[hostname].Process.Signal(syscall.SIGCONT)
}

// Reboot kills an agent with its executors and tasks, and starts it with another boot id.
func (c *Cluster) Reboot(hostname string) error {
	c.Kill(hostname)
	c.killTasks(hostname)
	return errors.Join(os.RemoveAll(c.path(hostname, "run")), os.WriteFile(c.path(hostname, "meta", "boot_id"), []byte("earlier"), 0o644), c.Start(hostname))
}

// Processes finds what an agent has started, by the sandbox in its environment.
func (c *Cluster) Processes(hostname string) (pids []int) {
	for _, file := range testkit.Must(filepath.Glob("/proc/[0-9]*/environ")) {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte("="+c.path(hostname, "slaves")+"/")) { // it may have exited
			pids = append(pids, testkit.Must(strconv.Atoi(filepath.Base(filepath.Dir(file)))))
		}
	}
	return pids
}

// killTasks stops all of an agent's processes first, so that no executor sees its task die.
func (c *Cluster) killTasks(hostname string) {
	found := map[int]bool{}
	for known := -1; known < len(found); {
		known = len(found)
		for _, pid := range c.Processes(hostname) {
			found[pid] = true
			_ = syscall.Kill(pid, syscall.SIGSTOP)
		}
	}
	for pid := range found {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// close keeps the logs of a test that has failed.
func (c *Cluster) close() {
	for _, hostname := range slices.Sorted(maps.Keys(c.lines)) {
		c.Kill(hostname)
		c.killTasks(hostname)
	}
	if c.tb.Failed() {
		c.tb.Log("Mesos's logs and sandboxes are in", c.dir)
	} else {
		_ = os.RemoveAll(c.dir) // a container may have left a mount
	}
}

func (c *Cluster) path(parts ...string) string { return filepath.Join(c.dir, filepath.Join(parts...)) }

func (c *Cluster) check(err error) {
	c.tb.Helper()
	if err != nil {
		c.tb.Fatal(err)
	}
}
