package importer

import (
	"testing"
	"time"

	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestMetronomeTimes(t *testing.T) {
	cases := []jobCase{
		{fields: "'20 0 * * MON-FRI'", want: "cron: 20 0 * * MON-FRI, time_zone: UTC, overlap: allow, catch_up: 15m"},
		{fields: "'0 0 * * *', timezone: Asia/Tokyo, concurrencyPolicy: FORBID, startingDeadlineSeconds: 60", want: "time_zone: Asia/Tokyo, overlap: skip, catch_up: 1m"},
		{fields: "'5/15 /2 * * 6-7 *'", want: "cron: 5-59/15 */2 * * 6-7"},
		{fields: "'0 0 * * *', enabled: false", want: "cron: 0 0 * * *", level: Paused},
		{"'30 2 * * *', timezone: Europe/Berlin", "cron: 30 2 * * *", Warning, "schedules[0].cron"},
		{"'0 0 * * *', timezone: SystemV/EST5", never, Paused, "schedules[0].timezone"},
		{"'0 0 * * *', concurrencyPolicy: REPLACE", "", LeftOut, "schedules[0].concurrencyPolicy"},
	}
	for _, cron := range []string{"0 9 8-14 * 1", "0 9 13 * 5", "0 0 L * *", "0 0 15W * *", "0 0 * * 1#2", "0 0 * * * 2031", "40/15 * * * *", "0 0 * * 0-7", "0 0 * * 5-1", "@daily"} {
		cases = append(cases, jobCase{"'" + cron + "'", never, Paused, "schedules[0].cron"})
	}
	testCases(t, Metronome, "{id: a, run: {cmd: x}, schedules: [{id: s, cron: %s}]}", itself, cases)
}

func TestBothDayFieldsMustMatch(t *testing.T) {
	times, at := testkit.Must(schedule.ParseCron(testkit.Must(crontab("0 9 1-7 * 1", time.UTC)), time.UTC)), now
	for _, want := range []string{"2030-02-04", "2030-03-04", "2030-04-01", "2030-05-06"} {
		if at = times.Next(at); at.Format(time.DateOnly) != want {
			t.Errorf("got %v, want %s", at, want)
		}
	}
}

func TestMetronomeFields(t *testing.T) {
	const secret = "env: {A: {secret: s}, B: b}, secrets: {s: {source: /p}}"
	testCases(t, Metronome, "{id: a, labels: {a-b: c}, schedules: [{id: s, cron: '0 0 * * *'}], run: {%s}}", itsJob, []jobCase{
		{fields: "cmd: x", want: "command: x, resources: {cpus: 1, memory: 128MiB}, retry: null, user: null, labels: {a-b: c}"},
		{fields: "args: [x, y], gpus: 1, disk: 5, user: u", want: "args: [x, y], resources: {cpus: 1, memory: 128MiB, disk: 5MiB, gpus: 1}, user: u"},
		{"cmd: x, args: [y, z]", "command: null, args: [y, z]", Warning, "run.cmd"},
		{"cmd: x, args: [y, z], docker: {image: i}", "args: [x, y, z]", Warning, "run.cmd"},
		{"cmd: x, args: [y, z], ucr: {image: {id: i}}", "args: [x, z]", Warning, "run.cmd"},
		{"args: [y], ucr: {image: {id: i}}", "", Paused, "run.args"},
		{"docker: {image: i}", "", LeftOut, "run.cmd"},
		{fields: "cmd: x $MARATHON_APP_LABEL_A_B $HOST, env: {HOST: db}", want: "env: {MARATHON_APP_LABEL_A_B: c, HOST: db}"},
		{"cmd: x $MARATHON_APP_ID", "", Paused, "run.cmd"},
		{"cmd: x, restart: {policy: ON_FAILURE}", "retry: {limit: -1}", Warning, "run.restart.policy"},
		{"cmd: x, restart: {policy: ON_FAILURE, activeDeadlineSeconds: 9}", "retry: null, timeout: null", Warning, "run.restart.activeDeadlineSeconds"},
		{fields: "cmd: x, taskKillGracePeriodSeconds: 9", want: "kill_grace: 9s"},
		{fields: "cmd: x, artifacts: [{uri: /a, executable: true}]", want: "uris: [{url: /a, executable: true}]"},
		{
			fields: "cmd: x, docker: {image: i, privileged: true}, networks: [{mode: container/bridge}]",
			want:   "container: {image: i, parameters: [{key: privileged, value: true}], networks: [{name: bridge}]}",
		},
		{
			"cmd: x, ucr: {image: {id: i}}, networks: [{mode: container, name: n}], volumes: [{containerPath: f, secret: s}], " + secret,
			"container: {image: i, containerizer: mesos, networks: [{name: n}]}, env: {B: b}, secrets: [{env: A, reference: /p}, {file: f, reference: /p}]",
			Warning, "run.env.A",
		},
		{"cmd: x, docker: {image: i}, " + secret, "secrets: null", Paused, "run.env.A"},
		{"cmd: x, env: {A: {secret: s}}", "", LeftOut, "run.secrets.s.source"},
		{"cmd: x, volumes: [{containerPath: /a, hostPath: /b, mode: RW}]", "container: null", Warning, "run.volumes[0]"},
		{
			"cmd: x, placement: {constraints: [{attribute: '@hostname', operator: EQ, value: h}, {attribute: a, operator: UNLIKE, value: b}, {attribute: c, operator: IS}]}",
			"constraints: [{attribute: hostname, in: [h]}, {attribute: a, not_in: [b]}]", Warning, "run.placement.constraints[2]",
		},
		{"cmd: x, placement: {constraints: [{attribute: '@zone', operator: IS, value: z}]}", "constraints: null", Paused, "run.placement.constraints[0]"},
	})
}

func TestOnlyAJobsFirstScheduleFires(t *testing.T) {
	r := imported(t, Metronome, `
- {id: a, run: {cmd: x}, schedules: [{id: day, cron: 0 9 * * *}, {id: night, cron: 0 21 * * *}]}
- {id: b, run: {cmd: x}, dependencies: [{id: a}]}
- {id: c, run: {cmd: x}}`)
	wantFields(t, r.schedules["a"], "cron: 0 9 * * *, overlap: skip, paused: null")
	wantFields(t, r.schedules["a.night"], "cron: 0 21 * * *, paused: true")
	wantFields(t, r.schedules["a.night"].GetJobs()[1], "name: b, after: [a]")
	wantFields(t, r.schedules["c"], never)
	r.wantNote(t, Paused, "a", "schedules[1]")
}

func TestWhichTimesMeetAClockChange(t *testing.T) {
	for cron, want := range map[string]bool{"59 0 * * *": false, "0 1 * * *": true, "59 2 1 * *": true, "0 3 * * *": false, "0 * * * *": false} {
		if meetsClockChange(cron, testkit.Must(schedule.Zone("America/New_York")), now) != want || meetsClockChange(cron, time.UTC, now) {
			t.Errorf("%s: want %v in New York, and false in UTC", cron, want)
		}
	}
}
