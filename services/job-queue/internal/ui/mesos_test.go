//go:build browser && mesos

package ui_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/local/localstack"
	"github.com/tender-scheduler/tender/internal/testing/realmesos"
	offerbroker "github.com/tender-scheduler/tender/services/offer-broker"
)

func TestRealMesosSandboxesAreReadUntilTheirAgentIsLost(t *testing.T) {
	bin := os.Getenv("TENDER_E2E_MESOS")
	if bin == "" {
		t.Fatal("TENDER_E2E_MESOS must name the directory of mesos-master and mesos-agent")
	}
	mesos := realmesos.Start(t, realmesos.Config{Bin: bin, Agents: [][]string{{"--resources=cpus:2;mem:1024"}}})
	u := startStack(t, localstack.Config{OfferBroker: offerbroker.Config{Mesos: "http://" + mesos.Address}})
	u.submit("command: TEXT", "echo first; seq 400000; echo last; echo aside >&2; sleep 600")
	u.open("/ui/jobs/1")
	u.sees(".log", "400000\nlast\n")
	u.click("[aria-label=Log] button", "Start")
	u.sees(".log", "first\n1\n2\n")
	if got := u.download("[aria-label=Log] a[download]"); strings.Count(got, "\n") != 400_002 {
		t.Errorf("the download has %d lines", strings.Count(got, "\n"))
	}
	u.click("[aria-label=Stream] a", "stderr")
	u.sees(".log", "aside")
	u.sees("[aria-label=Attempts]", "at most") // its memory, as the agent has measured it

	mesos.Kill("agent1")
	u.sees("[aria-label=Log] .notice", "read the sandbox on agent1")
	u.open("/ui/agents")
	u.sees("tbody", "LostMissing from Mesos since")
	u.open("/ui/")
	u.sees("[aria-label='Use of the cluster'] figcaption", "CPUsunknown")
}
