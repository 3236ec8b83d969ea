package jobqueue_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// agent is an idle one with 8 cpus and 8 GiB.
func agent(hostname string) *controlv1.AgentView {
	return &controlv1.AgentView{Agent: &controlv1.Agent{
		Id: "id-" + hostname, Hostname: hostname,
		Portions: []*controlv1.Portion{{Role: "*", Amounts: &controlv1.Amounts{Cpus: 8000, Memory: 8192_000}}},
	}}
}

func (r *replica) putView(view *controlv1.View) {
	testkit.Must(r.control.PutView(r.ctx, &controlv1.PutViewRequest{Epoch: r.epoch, View: view}))
}

func (r *replica) see(agents ...*controlv1.AgentView) { r.putView(&controlv1.View{Agents: agents}) }

// subscribe stands for a launcher that is connected to Mesos for the rest of the test.
func (r *replica) subscribe() {
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE lease SET subscribed = true, expires_at = now() + '1h'"))
}

func (r *replica) hostnames(pageSize int32) (hostnames []string) {
	for req := (&tenderv1.ListAgentsRequest{PageSize: pageSize}); ; {
		page := testkit.Must(r.agents.ListAgents(r.ctx, req))
		for _, agent := range page.GetAgents() {
			hostnames = append(hostnames, agent.GetHostname())
		}
		if req.PageToken = page.GetNextPageToken(); req.PageToken == "" {
			return hostnames
		}
	}
}

func (r *replica) cordon(hostname string) error {
	_, err := r.agents.CordonAgent(r.ctx, &tenderv1.CordonAgentRequest{Hostname: hostname})
	return err
}

func (r *replica) drain(hostname string, grace time.Duration) *tenderv1.DrainAgentResponse {
	return testkit.Must(r.agents.DrainAgent(r.ctx, &tenderv1.DrainAgentRequest{Hostname: hostname, Grace: durationpb.New(grace)}))
}

func TestEveryReplicaListsTheLatestViewInPages(t *testing.T) {
	r := start(t)
	other := join(t, r.database)
	other.awaitReady()
	same(t, "before any view", other.hostnames(1), nil)
	r.see(agent("c"), agent("b"))
	same(t, "agents", other.hostnames(1), []string{"b", "c"})
	same(t, "cordon", other.cordon("c"), nil)
	twin := agent("a")
	twin.Agent.Id = "twin"
	r.see(agent("d"), twin, agent("a"))
	same(t, "agents and a cordoned host", other.hostnames(1), []string{"a", "a", "c", "d"})

	r.expect("GET /v1/agents", "", 200, `"stale":true`)
	r.subscribe()
	r.expect("GET /v1/agents", "", 200, `"stale":false`)
	r.expect("GET /v1/agents?pageToken=abc", "", 400, "page_token")
}

func TestAViewIsReadOnlyOnceForEachVersion(t *testing.T) {
	r := start(t)
	r.see(agent("a"))
	r.hostnames(0)
	conn := r.connect()
	testkit.Must(conn.Exec(r.ctx, "UPDATE cluster_view SET view = ''"))
	same(t, "under the same version", r.hostnames(0), []string{"a"})
	testkit.Must(conn.Exec(r.ctx, "TRUNCATE cluster_view")) // as a crash does
	r.see(agent("b"))
	same(t, "after a crash", r.hostnames(0), []string{"b"})
}

func TestInvariant13AgentsAndCordonsAreBounded(t *testing.T) {
	r := start(t)
	agents := make([]*controlv1.AgentView, 10_000)
	for i := range agents {
		agents[i] = agent(fmt.Sprintf("host%04d", i))
	}
	for _, wordy := range agents[:1000] {
		wordy.Agent.Attributes = []*controlv1.Attribute{{Name: "note", Text: strings.Repeat("x", 5000)}}
	}
	r.see(agents...)
	same(t, "agents, in pages that a client takes", len(r.hostnames(1000)), len(agents))

	testkit.Must(r.connect().Exec(r.ctx, "INSERT INTO cordons SELECT 'gone' || generate_series(1, 9999), '', now()"))
	same(t, "the last cordon", r.cordon("host0000"), nil)
	same(t, "the same again", r.cordon("host0000"), nil)
	refused(t, r.cordon("host0001"), codes.ResourceExhausted, "10000 hosts are cordoned")
}

func TestCordonKeepsTasksOffAHostInAnyLetterCase(t *testing.T) {
	r := start(t)
	const host = "Node-1.example.com"
	r.see(agent(host))
	id := r.submit("count: 2")
	r.expect("POST /v1/agents/node-2:cordon", "", 404, "no known agent has the hostname")
	r.expect("POST /v1/agents/node-1.EXAMPLE.com:cordon", `{"reason": "disk"}`, 200, `"reason":"disk"`)
	r.expect("POST /v1/agents/"+host+":cordon", "", 200, `"reason":"disk"`)
	r.expect("GET /v1/agents", "", 200, `"hostname":"Node-1.example.com","state":"AGENT_STATE_CORDONED"`)
	same(t, "cordoned", r.demand(1).GetCordoned(), []string{host})
	same(t, "attempt on it", r.place(id, host, false), nil)
	same(t, "attempt elsewhere", r.place(id, "other", false).GetAttempt(), 1)

	r.expect("POST /v1/agents/"+host+":drain", `{"grace": "-1s"}`, 400, "grace")
	r.expect("POST /v1/agents/"+host+":drain", `{"grace": "10m"}`, 200, `"evicted":0`)
	r.expect("POST /v1/agents/node-1.example.com:uncordon", "", 200, "{}")
	r.expect("POST /v1/agents/node-1.example.com:uncordon", "", 200, "{}")
	same(t, "attempt on it afterwards", r.place(id, host, false).GetAttempt(), 1)
}

func TestDrainEvictsWhatCanRunAgain(t *testing.T) {
	r := start(t)
	r.see(agent("a"), agent("b"))
	id := r.submit("count: 2")
	evicted := r.place(id, "a", false).GetTaskId()
	r.report(running(evicted), running(r.place(id, "b", false).GetTaskId()), running(r.place(r.submit("at_most_once: true"), "a", false).GetTaskId()))

	first := r.drain("a", time.Hour)
	same(t, "evicted and spared", []int32{first.GetEvicted(), first.GetSpared()}, []int32{1, 1})
	same(t, "cordon", r.cordon("a"), nil)
	same(t, "a later drain", r.drain("a", 2*time.Hour), first)
	due := r.report()
	same(t, "kills within the grace", due.GetKills(), nil)
	same(t, "something falls due", due.GetNextDue() != nil, true)

	r.drain("a", 0)
	same(t, "kills", r.report().GetKills(), []*controlv1.TaskRef{{TaskId: evicted, AgentId: "S0"}})
	r.report(killed(evicted))
	attempt := r.tasks(id, 0)[0].GetAttempts()[0]
	same(t, "end", fmt.Sprint(attempt.GetOutcome(), ": ", attempt.GetReason()), "OUTCOME_LOST: evicted because its agent was drained")
	same(t, "counts", r.job(id).GetCounts(), &tenderv1.TaskCounts{Pending: 1, Running: 1})
}

func TestUncordonCallsADrainOff(t *testing.T) {
	r := start(t)
	r.see(agent("agent1"))
	r.report(running(r.assign(r.submit(""), 1)[0]))
	r.drain("agent1", time.Hour)
	testkit.Must(r.agents.UncordonAgent(r.ctx, &tenderv1.UncordonAgentRequest{Hostname: "agent1"}))
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE live_tasks SET wake_at = wake_at - interval '2h', kill_at = kill_at - interval '2h'"))
	same(t, "kills two hours later", r.report().GetKills(), nil)
}

func TestCordonsAndPrioritiesWakeTheLauncher(t *testing.T) {
	r := start(t)
	r.see(agent("a"))
	id := r.submit("")
	conn := r.connect()
	testkit.Must(conn.Exec(r.ctx, "LISTEN tender_demand"))
	r.drain("a", 0)
	testkit.Must(conn.WaitForNotification(r.ctx))
	testkit.Must(r.setPriority(id, 1))
	testkit.Must(conn.WaitForNotification(r.ctx))
}

func TestALostAgentIsListedUntilItsHostHasAnother(t *testing.T) {
	r := start(t)
	busy := agent("b")
	busy.Tasks, busy.Jobs = 3, map[int64]int32{7: 1, 9: 2}
	r.see(agent("a"), busy)
	r.see(agent("a"))
	lost := testkit.Must(r.ListAgentsAndLost(r.ctx)).GetAgents()[1]
	same(t, "the lost one", []any{lost.GetState(), lost.GetJobs()},
		[]any{tenderv1.AgentState_AGENT_STATE_LOST, []*tenderv1.AgentJob{{JobId: "9", Tasks: 2}, {JobId: "7", Tasks: 1}}})
	r.see(agent("a"))
	same(t, "since when", testkit.Must(r.ListAgentsAndLost(r.ctx)).GetAgents()[1].GetLostAt(), lost.GetLostAt())
	same(t, "unless asked for", r.hostnames(9), []string{"a"})
	busy.Agent.Id = "new"
	r.see(agent("a"), busy)
	same(t, "once it is back", len(testkit.Must(r.ListAgentsAndLost(r.ctx)).GetAgents()), 2)
}
