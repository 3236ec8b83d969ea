package localcluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// A line is one entry of a recording. testdata/mesos/README.md has the format.
type line struct {
	T                      float64
	Dir, Who, To           string
	N, Status              int
	Request, Text, Content string
	Headers                map[string]*string
	Body                   json.RawMessage
	Flags                  []string
}

func (l line) time() time.Duration { return time.Duration(l.T * float64(time.Second)) }

// A player replays one recording. The cluster's clock follows the recording's,
// so minutes of filters and resends pass at once and in the same order each time.
type player struct {
	t       *testing.T
	cfg     Config
	clock   *manualClock
	cluster *cluster
	stage   *stage
	inbox   *inbox

	differences []difference
	used        map[int]bool // by index into differences

	aliases   map[string]string // the live id for each recorded one
	replies   map[callKey]reply
	rescinds  map[string]int     // by offer id, how many more came here than on Mesos
	hangUp    map[string]func()  // closes each client's latest stream
	logins    map[string]*string // the Authorization header of each stream, by its id
	puppets   map[string]*puppet // by client
	exits     map[string]string  // by client, the code with which a puppet is to exit
	framework mesos.FrameworkID  // the last to subscribe
	manyRoles bool               // whether that one has several
	machines  []string           // the hostnames of the agents at the start
	returning func() error       // brings an agent back
	previous  line
	revived   bool // the last call was REVIVE
	restarted bool
}

func play(t *testing.T, path string, differences []difference) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	p := &player{
		t:           t,
		cfg:         Config{Dir: t.TempDir(), AllocationInterval: time.Second, Faults: NewFaults()},
		clock:       new(manualClock),
		stage:       newStage(t),
		inbox:       newInbox(),
		differences: differences,
		used:        map[int]bool{},
		aliases:     map[string]string{},
		replies:     map[callKey]reply{},
		rescinds:    map[string]int{},
		logins:      map[string]*string{},
		puppets:     map[string]*puppet{},
		exits:       map[string]string{},
		hangUp:      map[string]func(){},
	}
	number := 0
	defer func() {
		if t.Failed() {
			t.Logf("at %s:%d", path, number)
		}
	}()
	var omitted *difference
	for text := range bytes.Lines(data) {
		number++
		var l line
		check(t, json.Unmarshal(text, &l))
		if omitted == nil {
			omitted = p.differs(func(d difference) bool { return d.from != "" && d.from == l.Text })
		} else if omitted.until != "" && omitted.until == l.Text {
			omitted = nil
		}
		if omitted == nil {
			p.step(l)
		}
	}
	if omitted != nil && omitted.until != "" {
		t.Errorf("the note %q never came", omitted.until)
	}
	p.expectSilence()
	for id, surplus := range p.rescinds {
		if surplus != 0 {
			t.Errorf("offer %s got %+d rescinds, compared with Mesos", id, surplus)
		}
	}
	for i, d := range differences {
		if !p.used[i] {
			t.Errorf("a listed difference never came up: %s: %s", d.task+d.call+d.note+d.from+d.extraOffer, d.why)
		}
	}
}

func (p *player) step(l line) {
	if l.Flags != nil && p.cluster == nil {
		p.configure(l)
		return
	}
	if p.cluster == nil {
		p.start()
	}
	// In a gap longer than its interval, Mesos held a round and sent nothing.
	if quiet := l.time() - 1100*time.Millisecond; quiet > p.previous.time() {
		p.advanceTo(quiet)
		p.clock.tickNow()
		p.expectSilence()
	}
	p.previous = l
	p.letReturn(l)
	switch l.Dir {
	case "call":
		p.advanceTo(l.time())
		p.call(l)
	case "reply":
		p.expectReply(l)
	case "event":
		if strings.HasPrefix(l.Who, executorPrefix) {
			p.expectExecutorEvent(l)
		} else {
			p.expectEvent(l)
		}
	case "note":
		p.note(l)
	}
}

// configure takes the settings from the flags of a master or an agent.
func (p *player) configure(l line) {
	flags := map[string]string{}
	for _, flag := range l.Flags {
		name, value, _ := strings.Cut(flag, "=")
		flags[name] = value
	}
	duration := func(name string) time.Duration {
		d, err := time.ParseDuration(strings.TrimSuffix(cmp.Or(flags[name], "0"), "ecs"))
		check(p.t, err)
		return d
	}
	if strings.HasPrefix(l.Text, "start master") {
		p.cfg.OfferTimeout = duration("--offer_timeout")
		if flags["--credentials"] != "" {
			p.cfg.Credentials = map[string]string{"tender": "example-secret", "other": "example-other"}
		}
		if pings, err := strconv.Atoi(flags["--max_agent_ping_timeouts"]); err == nil {
			// Mesos counts from its next ping, which is up to one interval away.
			interval := duration("--agent_ping_timeout")
			p.cfg.AgentTimeout = time.Duration(pings)*interval + interval/2
		}
	} else {
		p.machines = append(p.machines, strings.TrimPrefix(l.Text, "start "))
		p.cfg.FetchTimeout = duration("--executor_registration_timeout")
		p.cfg.Agents = append(p.cfg.Agents, parseAgents(p.t, flags["--resources"]+"@"+flags["--attributes"])...)
	}
}

func (p *player) start() { p.cluster = startCluster(p.t, p.cfg, p.clock) }

// advanceTo also ends the tasks whose sleep is over by then.
func (p *player) advanceTo(elapsed time.Duration) {
	for _, s := range p.stage.sleepersDue(elapsed) {
		p.clock.advanceTo(s.until)
		p.cluster.awaitLog(taskEnded(s.task), s.wake)
	}
	p.clock.advanceTo(elapsed)
}

const exitNote = "executor exits with status "

var sandboxNote = regexp.MustCompile(`^sandbox file (\S+) of (\S+)$`)

func (p *player) note(l line) {
	switch file := sandboxNote.FindStringSubmatch(l.Text); {
	case p.differs(func(d difference) bool { return d.note == l.Text }) != nil:
	case file != nil:
		p.expectFile(file[2], file[1], l.Content)
	case strings.HasPrefix(l.Text, exitNote):
		p.exits[l.Who] = strings.TrimPrefix(l.Text, exitNote)
	case l.Text == "the framework closes its stream":
		p.expectSilence()
		p.cluster.awaitLog(frameworkDisconnected, p.hangUp[l.Who])
	case l.Text == "the master ended the stream cleanly":
		p.inbox.take(p.t, l.Who, endOfStream)
	case strings.HasPrefix(l.Text, "the stream broke off"):
		p.inbox.take(p.t, l.Who, brokenStream)
	case l.Text == "the served file now says version 2":
		p.stage.serve("data.txt", []byte("version 2\n"))
	case l.Text == "send SIGKILL to agent1":
		// An agent restarts only with its cluster, which ends the streams. So
		// from here on only replies are compared.
		p.expectSilence()
		p.cluster.stop()
		p.start()
		p.restarted = true
	default:
		p.fault(l)
	}
}

func (p *player) expectFile(task, name, want string) {
	if name == "listing" && runtime.GOOS != "linux" {
		return // It is made with GNU find.
	}
	var got string
	defer func() {
		if got != want {
			p.t.Logf("got %q, want %q", got, want)
		}
	}()
	eventually(p.t, "the file "+name+" of "+task, func() bool {
		got, _ = p.cluster.readFile(p.framework, task, name)
		return got == want
	})
}

// differs returns the first difference that matches, if any, and marks it used.
func (p *player) differs(matches func(difference) bool) *difference {
	i := slices.IndexFunc(p.differences, matches)
	if i < 0 {
		return nil
	}
	p.used[i] = true
	return &p.differences[i]
}
