package localcluster

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

var (
	silencedNote = regexp.MustCompile(`^send (?:SIGSTOP to (agent\d)|SIGKILL to (agent\d) and all its executors and tasks)$`)
	returnNote   = regexp.MustCompile(`^(?:send SIGCONT to|start) (agent\d)$`)
)

// fault does to the cluster what a note says was done to Mesos, if anything.
func (p *player) fault(l line) {
	switch silenced, returned := silencedNote.FindStringSubmatch(l.Text), returnNote.FindStringSubmatch(l.Text); {
	case silenced != nil: // To the master, a frozen or dead machine is a partitioned one.
		p.advanceTo(l.time())
		check(p.t, p.cfg.Faults.Partition(p.hostname(cmp.Or(silenced[1], silenced[2]))))
		if d := p.differs(func(d difference) bool { return d.extraOffer != "" }); d != nil {
			p.declineNextOffer(d.extraOffer)
		}
	case returned != nil:
		p.returning = func() error { return p.cfg.Faults.Heal(p.hostname(returned[1])) }
	case l.Text == "reboot agent1":
		p.returning = func() error { return p.cfg.Faults.Reboot(p.hostname("agent1")) }
	case l.Text == "send SIGKILL to master1", strings.HasPrefix(l.Text, "start master1 again"):
		// The local master is never down, so it restarts at both ends of the outage.
		p.advanceTo(l.time())
		p.expectSilence()
		check(p.t, p.cfg.Faults.RestartMaster())
	}
}

func (p *player) declineNextOffer(who string) {
	p.clock.tickNow()
	event := p.inbox.take(p.t, who, "OFFERS")
	p.sendOwn(event.subscription, calls.Decline(event.Offers.Offers[0].ID).With(calls.RefuseSeconds(time.Hour)))
}

// letReturn brings an agent back at the first line after its note that is not a
// heartbeat, which shows how long it took to find the master.
func (p *player) letReturn(l line) {
	if p.returning != nil && !bytes.Contains(l.Body, []byte("HEARTBEAT")) {
		check(p.t, p.returning())
		p.returning = nil
	}
}

// hostname returns the local name of a recorded agent. One that was started
// later is played by the replacement of the first.
func (p *player) hostname(recorded string) string {
	if slices.Contains(p.machines, recorded) {
		return recorded
	}
	return p.machines[0]
}

// markGone loses the first agent, and holds its replacement back until the
// recording starts another.
func (p *player) markGone() {
	check(p.t, p.cfg.Faults.Lose(p.machines[0]))
	check(p.t, p.cfg.Faults.Partition(p.machines[0]))
}

// partitionBehind lets a task start on the first agent without the master hearing of it.
func (p *player) partitionBehind(task string) {
	check(p.t, p.cfg.Faults.Partition(p.machines[0]))
	p.cluster.awaitLog(taskStarted(task), func() { p.stage.letStart(task) })
}
