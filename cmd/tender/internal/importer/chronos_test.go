package importer

import (
	"fmt"
	"testing"
	"time"

	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestChronosTimes(t *testing.T) {
	const berlin = ", scheduleTimeZone: Europe/Berlin"
	testCases(t, Chronos, "{name: a, command: x, schedule: %s}", itself, []jobCase{
		{fields: "R/2020-01-01T02:30:00.000Z/P1D", want: "every: 24h, start: 2020-01-01T02:30:00Z, overlap: skip, catch_up: 1m"},
		{fields: "R/2040-1-1T02:30+0530/P1W", want: "every: 168h, start: 2039-12-31T21:00:00Z"},
		{fields: "R/2020-01-01T02:30:00+01:00/P1D" + berlin, want: "cron: 30 2 * * *, time_zone: Europe/Berlin"},
		{fields: "R/2020-01-01T02:30:00/P1W" + berlin, want: "cron: 30 2 * * wed"},
		{fields: "R/2020-01-01T02:30:00/P2D" + berlin, want: "every: 48h, start: 2020-01-01T01:30:00Z"},
		{fields: "R/2020-07-01T02:30:00Z/PT24H" + berlin, want: "every: 24h, start: 2020-07-01T00:30:00Z", noted: "scheduleTimeZone"},
		{fields: "R/2020-05-28T23:00:00-08:00/P3M", want: "cron: '0 23 28 2,5,8,11 *', time_zone: Etc/GMT+8"},
		{fields: "R/2020-12-31T00:00:00Z/P1Y", want: "cron: 0 0 31 12 *, time_zone: UTC"},
		{fields: "R//PT10M, epsilon: PT30M" + berlin, want: "every: 10m, start: null, catch_up: 30m"},
		{fields: "R//PT10M, epsilon: PT30M, concurrent: true", want: "overlap: allow, catch_up: 10m"},
		{fields: "R//PT10M, epsilon: P1M", want: "catch_up: 1m", noted: "epsilon"},
		{fields: "R//PT10M, disabled: true", want: "paused: true", level: Paused},
		{fields: "R/2030-01-16T02:30:00/P1D" + berlin, want: "cron: 30 2 * * *"},
		{"R/2030-01-17T02:30:00/P1D" + berlin, "cron: 30 2 * * *", Paused, "schedule"},
		{"R/2020-01-01T02:30:00/PT1H", "every: 1h", Paused, "schedule"},
		{"R//PT1H, parents: []", "every: 1h", Paused, "parents"},
		{"R/2020-01-01T02:30:00Z/P1D, scheduleTimeZone: PST", never, Paused, "scheduleTimeZone"},
		{"R/2020-01-01T02:30:00Z/P1D, scheduleTimeZone: EST", never, Paused, "scheduleTimeZone"},
		{"null", never, Paused, "schedule"},
		{"R0//PT1H", never, Paused, "schedule"},
		{"R5//PT1H, concurrent: true, epsilon: PT5M", never + ", overlap: allow, catch_up: 5m", Paused, "schedule"},
		{"R//PT1.5S", never, Paused, "schedule"},
		{"R//PT0S", never, Paused, "schedule"},
		{"R//P5M", never, Paused, "schedule"},
		{"R//P1M1D", never, Paused, "schedule"},
		{"R/2020-01-30T00:00:00Z/P1M", never, Paused, "schedule"},
		{"R/2020-01-01T00:00:00+05:30/P1M", never, Paused, "schedule"},
		{"R/2020-02-30T00:00:00Z/P1D", "", LeftOut, "schedule"},
		{"R//PT1.5H", "", LeftOut, "schedule"},
		{"0 * * * *", "", LeftOut, "schedule"},
	})
}

func TestChronosFields(t *testing.T) {
	testCases(t, Chronos, "{name: a, schedule: R//PT1H, %s}", itsJob, []jobCase{
		{fields: "command: x, cpus: 0", want: "resources: {cpus: 0.1, memory: 128MiB, disk: 256MiB}, retry: {limit: 2, backoff: 1m}, user: root"},
		{
			fields: "command: x, cpus: '2', mem: 64.5, disk: 1, retries: 0, highPriority: true, maxCompletionTime: 90, runAsUser: etl, description: d",
			want:   "resources: {cpus: 2, memory: 64.5MiB, disk: 1MiB}, retry: null, priority: 1, timeout: 90s, user: etl, labels: {description: d}",
		},
		{"command: x, arguments: [a b, 'c;']", "command: x a b c", Warning, "arguments"},
		{"command: x, arguments: [a b], shell: false", "args: [x, a b], command: null", Warning, "arguments"},
		{"command: 'http://h/run', uris: [/a]", "command: \"'./run'\", uris: [{url: 'http://h/run', executable: true}]", Warning, "command"},
		{fields: "command: x, fetch: [{uri: /a, extract: false, cache: true, output_file: b}]", want: "uris: [{url: /a, extract: false, cache: true, output_file: b}]"},
		{fields: "command: x $CHRONOS_RESOURCE_MEM $HOSTNAME", want: "env: {CHRONOS_JOB_NAME: a, CHRONOS_RESOURCE_MEM: '128.0'}"},
		{"command: x $HOST", "", Paused, "command"},
		{"command: x, environmentVariables: [{name: A, value: 1}, {name: A, value: 2}]", "env: {CHRONOS_JOB_NAME: a, A: 1}", Warning, "environmentVariables[1]"},
		{"command: x, environmentVariables: [{name: HOST, value: db}]", "env: {CHRONOS_JOB_NAME: a}", Paused, "environmentVariables[0]"},
		{"command: x, environmentVariables: [{name: a.b, value: c}]", "", LeftOut, "environmentVariables"},
		{
			fields: `command: x, constraints: [[a, EQUALS, b], [c, LIKE, d.*], [e, UNLIKE, 'f|g\.h']]`,
			want:   "constraints: [{attribute: a, in: [b]}, {attribute: c, like: d.*}, {attribute: e, not_in: [f, g.h]}, {attribute: e, like: .*}]",
		},
		{"command: x, constraints: [[hostname, UNLIKE, gpu.*]]", "constraints: null", Paused, "constraints[0]"},
		{"command: x, constraints: [[a, LIKE, '(?!b).*']]", "constraints: null", Paused, "constraints[0]"},
		{"command: x, constraints: [[a, CLUSTER, b]]", "constraints: null", Warning, "constraints[0]"},
		{
			"command: x, runAsUser: root, container: {image: i, network: BRIDGE, forcePullImage: true, parameters: [{key: k, value: v}], volumes: [{containerPath: /a, hostPath: /b, mode: ro}]}",
			"user: null, container: {image: i, force_pull: true, networks: [{name: bridge}], parameters: [{key: k, value: v}], volumes: [{container_path: /a, host_path: /b, read_only: true}]}",
			Warning, "runAsUser",
		},
		{
			"command: x, container: {type: mesos, image: i, networkInfos: [{name: n, labels: [{key: k, value: v}], portMappings: [{hostPort: 1}]}]}",
			"user: root, container: {image: i, containerizer: mesos, networks: [{name: n, labels: {k: v}}]}", Warning, "container.networkInfos[0].portMappings",
		},
		{"command: x, container: {image: i, volumes: [{containerPath: /a, external: {name: v}}]}", "container: {image: i}", Paused, "container.volumes[0].external"},
		{"shell: false, arguments: [b], container: {type: MESOS, image: i}", "args: [b]", Paused, "arguments"},
		{"command: x, container: {type: DOCKER}", "container: null", Warning, "container"},
		{"command: x, container: {image: i, privileged: true}", "", Warning, "container.privileged"},
		{"command: x, executor: /e", "", LeftOut, "executor"},
		{"command: x, retries: null", "", LeftOut, "retries"},
		{"command: x, retries: 1.5", "", LeftOut, "retries"},
		{"command: x, disabled: maybe", "", LeftOut, "disabled"},
		{"command: [x]", "", LeftOut, "command"},
	})
}

func TestThePastOfAJobNeedsNoNote(t *testing.T) {
	plain := imported(t, Chronos, "{name: a, "+hourly+"}")
	listed := imported(t, Chronos, "{name: a, "+hourly+", successCount: 3, lastError: x, errorsSinceLastSuccess: 0, executor: '', async: false, uris: []}")
	if len(listed.notes) != len(plain.notes) {
		t.Error(listed.notes)
	}
}

func FuzzChronosNeverFiresBeforeItsStart(f *testing.F) {
	f.Add("R/2031-01-01T02:30:00.5+01:00/P1DT2H", "")
	f.Add("R/2030-02-01T02:30/P1M", "Europe/Berlin")
	f.Fuzz(func(t *testing.T, text, zone string) {
		i, err := parseInterval(text)
		if err != nil {
			t.Skip()
		}
		job := fmt.Sprintf("{name: a, command: x, schedule: %+q, scheduleTimeZone: %+q}", text, zone)
		if s := imported(t, Chronos, job).schedules["a"]; !s.GetPaused() {
			const anyOffset = 48 * time.Hour
			if first := testkit.Must(schedule.TimesOf(s)).Next(now); i.count >= 0 || first.Add(anyOffset).Before(i.start) {
				t.Errorf("%v fires at %v", s, first)
			}
		}
	})
}
