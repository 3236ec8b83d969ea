package mesos

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

func accepted(t *testing.T, launches string, offered ...mesosv1.Resource) []mesosv1.TaskInfo {
	t.Helper()
	var accept controlv1.Accept
	if err := testkit.Must(yamlproto.Parse([]byte("launches: [" + launches + "]")))[0].Unmarshal(&accept); err != nil {
		t.Fatal(err)
	}
	return taskBuilder{frameworkID: "f", master: "master:5050", executors: executors{}}.taskInfos(&accept, offered)
}

// sameJSON compares a message with what Mesos's JSON says.
func sameJSON[T any](t *testing.T, got T, text string) {
	t.Helper()
	var want T
	if err := json.Unmarshal([]byte(text), &want); err != nil {
		t.Fatal(err)
	}
	indented := func(message T) string { return string(testkit.Must(json.MarshalIndent(message, "", " "))) }
	if diff := cmp.Diff(indented(want), indented(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTasksTakeTheNarrowestReservationFirst(t *testing.T) {
	var offered []mesosv1.Resource
	for _, fields := range []string{
		`"role": "*"`,
		`"revocable": {}`,
		`"role": "eng"`,
		`"reservations": [{"type": "STATIC", "role": "eng"}, {"type": "DYNAMIC", "role": "eng/ml", "principal": "ops"}]`,
	} {
		offered = append(offered, mesosv1.Resource{})
		text := `{"name": "licences", "type": "SCALAR", "scalar": {"value": 1}, "allocation_info": {"role": "eng/ml"}, ` + fields + `}`
		if err := json.Unmarshal([]byte(text), &offered[len(offered)-1]); err != nil {
			t.Fatal(err)
		}
	}
	part := func(i int, amount float64) mesosv1.Resource {
		r := offered[i]
		r.Scalar = &mesosv1.Value_Scalar{Value: amount}
		return r
	}
	tasks := accepted(t, `{amounts: {custom: {licences: 1100}}}, {amounts: {custom: {licences: 1200}}}`, offered...)
	want := [][]mesosv1.Resource{{part(3, 1), part(2, 0.1)}, {part(2, 0.9), part(0, 0.3)}}
	if diff := cmp.Diff(want, [][]mesosv1.Resource{tasks[0].Resources, tasks[1].Resources}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	var got []string
	for _, portion := range portions(offered, nil) {
		got = append(got, fmt.Sprintf("%s %d", portion.GetRole(), portion.GetAmounts().GetCustom()["licences"]))
	}
	if diff := cmp.Diff([]string{"* 1000", "eng 1000", "eng/ml 1000"}, got); diff != "" {
		t.Errorf("portions (-want +got):\n%s", diff)
	}
}

func TestContainers(t *testing.T) {
	const probe = `{"container_path": ".tender-secret-probe", "mode": "RO", "source": {"type": "SECRET", "secret": {"type": "VALUE", "value": {"data": "eWVz"}}}}`
	for name, test := range map[string]struct{ launch, want string }{
		"none": {`secrets: [{env: A, value: a}]`, `null`},
		"Docker, whole": {
			`user: app, ports: [31000, 31001, 31002, 5353], container: {image: "app:1", force_pull: true,
				volumes: [{container_path: /scratch}, {container_path: /in, host_path: /srv/in, read_only: true}],
				networks: [{name: Net1, labels: {k: v}}], parameters: [{key: env, value: A=b}],
				port_mappings: [{container_port: 80}, {container_port: 53, host_port: 5353, protocol: udp}, {container_port: 443}]}`,
			`{"type": "DOCKER",
				"volumes": [{"container_path": "/scratch", "host_path": ".volume0", "mode": "RW"}, {"container_path": "/in", "host_path": "/srv/in", "mode": "RO"}],
				"network_infos": [{"name": "Net1", "labels": {"labels": [{"key": "k", "value": "v"}]}}],
				"docker": {"image": "app:1", "force_pull_image": true, "network": "USER",
					"parameters": [{"key": "env", "value": "A=b"}, {"key": "user", "value": "app"}],
					"port_mappings": [{"host_port": 31000, "container_port": 80, "protocol": "tcp"},
						{"host_port": 5353, "container_port": 53, "protocol": "udp"}, {"host_port": 31001, "container_port": 443, "protocol": "tcp"}]}}`,
		},
		"Docker, with a user of its own": {
			`user: app, container: {image: a, parameters: [{key: user, value: "1000:1000"}]}`,
			`{"type": "DOCKER", "docker": {"image": "a", "force_pull_image": false, "network": "HOST", "parameters": [{"key": "user", "value": "1000:1000"}]}}`,
		},
		"Docker, bridged for its mapping": {
			`ports: [7], container: {image: a, port_mappings: [{container_port: 80}]}`,
			`{"type": "DOCKER", "docker": {"image": "a", "force_pull_image": false, "network": "BRIDGE",
				"port_mappings": [{"host_port": 7, "container_port": 80, "protocol": "tcp"}]}}`,
		},
		"Docker, on no network": {
			`container: {image: a, networks: [{name: NONE}]}`,
			`{"type": "DOCKER", "network_infos": [{"name": "NONE"}], "docker": {"image": "a", "force_pull_image": false, "network": "NONE"}}`,
		},
		"Mesos, whole": {
			`ports: [7], container: {image: a, containerizer: mesos, force_pull: true, volumes: [{container_path: /c, host_path: /h}],
				networks: [{name: front}, {name: back}], port_mappings: [{container_port: 80}]},
				secrets: [{file: /run/pass, reference: /db, key: pass}]`,
			`{"type": "MESOS", "mesos": {"image": {"type": "DOCKER", "docker": {"name": "a"}, "cached": false}},
				"network_infos": [{"name": "front", "port_mappings": [{"host_port": 7, "container_port": 80, "protocol": "tcp"}]}, {"name": "back"}],
				"volumes": [{"container_path": "/c", "host_path": "/h", "mode": "RW"}, {"container_path": "/run/pass", "mode": "RO",
					"source": {"type": "SECRET", "secret": {"type": "REFERENCE", "reference": {"name": "/db", "key": "pass"}}}}, ` + probe + `]}`,
		},
		"Mesos, only for a secret's file": {
			`secrets: [{file: token, value: abc}]`,
			`{"type": "MESOS", "volumes": [{"container_path": "token", "mode": "RO",
				"source": {"type": "SECRET", "secret": {"type": "VALUE", "value": {"data": "YWJj"}}}}, ` + probe + `]}`,
		},
	} {
		t.Run(name, func(t *testing.T) { sameJSON(t, accepted(t, "{"+test.launch+"}")[0].Container, test.want) })
	}
}

func TestCommandsSuitTheirContainerizer(t *testing.T) {
	const launch = `{task_id: t, args: [prog, a], user: app, container: {image: a, containerizer: %s}, %s}`
	const own = `{"name": "TENDER_ATTEMPT_ID", "value": "t"}, {"name": "TENDER_MESOS_MASTER", "value": "master:5050"},`
	sameJSON(t, accepted(t, fmt.Sprintf(launch, "docker", "secrets_fetch: {url: 'http://q/s', key: k}"))[0].Command,
		`{"shell": false, "value": "prog", "arguments": ["a"], "user": "app", "uris": [{"value": "http://q/s", "extract": false, "output_file": ".tender-secrets"}],
			"environment": {"variables": [`+own+`{"name": "TENDER_SECRETS_KEY", "value": "k"}]}}`)
	sameJSON(t, accepted(t, fmt.Sprintf(launch, "mesos", "secrets: [{env: A, value: abc}, {env: B, reference: /db}]"))[0].Command,
		`{"shell": false, "value": "prog", "arguments": ["prog", "a"], "user": "app", "environment": {"variables": [
			{"name": "MESOS_HTTP_COMMAND_EXECUTOR", "value": "1"}, `+own+`
			{"name": "A", "type": "SECRET", "secret": {"type": "VALUE", "value": {"data": "YWJj"}}},
			{"name": "B", "type": "SECRET", "secret": {"type": "REFERENCE", "reference": {"name": "/db"}}}]}}`)
}

func TestFetchedFilesHaveTheirPlainNames(t *testing.T) {
	for uris, want := range map[string]string{
		`{url: "http://h/a.tar.gz", cache: true}`:                        " true;",
		`{url: "https://h/a.csv?sign=b/c", cache: true}`:                 "a.csv true;",
		`{url: "https://h/a.tgz?sign=b", cache: true}`:                   "a.tgz false;",
		`{url: "https://h/a.tgz?sign=b", cache: true, extract: false}`:   "a.tgz true;",
		`{url: "https://h/get", output_file: a.zip, cache: true}`:        "a.zip false;",
		`{url: "https://h/a.csv.gz", cache: true}`:                       " false;",
		`{url: "http://h/get?id=1"}, {url: "http://h/get?id=2"}`:         " false; false;",
		`{url: "http://h/stdout?a"}, {url: "/a?b"}, {url: "http://h?a"}`: " false; false; false;",
	} {
		got := ""
		for _, uri := range accepted(t, "{uris: ["+uris+"]}")[0].Command.URIs {
			got += fmt.Sprint(uri.GetOutputFile(), " ", uri.GetCache(), ";")
		}
		if got != want {
			t.Errorf("%s: output files and caching are %q, want %q", uris, got, want)
		}
	}
}

func TestTasksNameTheirExecutorAsItWasStartedAndComeLast(t *testing.T) {
	l := taskBuilder{frameworkID: "f", executors: executors{}}
	cpus := func(role string, amount float64) mesosv1.Resource {
		return mesosv1.Resource{Name: "cpus", Role: &role, Scalar: &mesosv1.Value_Scalar{Value: amount}}
	}
	onExecutor := &controlv1.Launch{TaskId: "t", ExecutorId: "e", Data: []byte("input"), Amounts: &controlv1.Amounts{Cpus: 1000}}
	first := l.taskInfos(&controlv1.Accept{
		Executors: []*controlv1.Launch{{TaskId: "e", Command: "serve", Data: []byte("start"), Amounts: &controlv1.Amounts{Cpus: 100}}},
		Launches:  []*controlv1.Launch{onExecutor, {TaskId: "command", Command: "true"}},
	}, []mesosv1.Resource{cpus("eng", 1), cpus("*", 1)})
	later := l.taskInfos(&controlv1.Accept{Launches: []*controlv1.Launch{onExecutor}}, []mesosv1.Resource{cpus("*", 1)})[0]

	got := fmt.Sprintln(first[0].TaskID.Value, first[1].Executor == later.Executor, later.Command == nil, string(later.Data),
		strings.TrimPrefix(later.Executor.Command.GetValue(), setLogin), string(later.Executor.Data), later.Executor.Resources[0].GetRole(), len(first[1].Resources), len(later.Resources))
	if want := "command true true input serve start eng 2 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyASharedExecutorsLastWordHasAResult(t *testing.T) {
	for want, status := range map[string]mesosv1.TaskStatus{
		"FINISHED 3 ": {State: mesosv1.TASK_FINISHED.Enum(), ExecutorID: &mesosv1.ExecutorID{Value: "e"}, Data: []byte("abc")},
		"FINISHED 2 ": {State: mesosv1.TASK_FINISHED.Enum(), Data: []byte("ab")},
		"RUNNING 0 ":  {State: mesosv1.TASK_RUNNING.Enum(), ExecutorID: &mesosv1.ExecutorID{Value: "e"}, Data: []byte("abc")},
		"KILLED 0 ":   {State: mesosv1.TASK_KILLED.Enum(), ExecutorID: &mesosv1.ExecutorID{Value: "t"}, Data: []byte("docker inspect")},
		"FAILED 0 the result is 1048577 bytes, and the limit is 1048576": {
			State: mesosv1.TASK_FINISHED.Enum(), ExecutorID: &mesosv1.ExecutorID{Value: "e"}, Data: make([]byte, maxResultBytes+1),
		},
	} {
		status.TaskID.Value = "t"
		out := translateStatus(status)
		if got := fmt.Sprint(out.GetState(), " ", len(out.GetResult()), " ", out.GetMessage()); got != "MESOS_STATE_"+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAMesosOlderThan15IsRefused(t *testing.T) {
	for version, works := range map[string]bool{"1.5.0": true, "1.11.0-rc1": true, "2.0.0": true, "1.4.3": false, "0.28.2": false, "": false} {
		if err := checkVersion(version); (err == nil) != works {
			t.Errorf("%q: %v", version, err)
		}
	}
}
