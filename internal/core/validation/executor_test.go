package validation_test

import (
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func TestBadExecutorPoolOrLoadNamesItsField(t *testing.T) {
	const lines, pool = "command: x, executor: {}, ", "command: x, pool: {workers: 1}, "
	half := strings.Repeat("x", 30<<10)
	for fields, want := range map[string]string{
		`executor: {}`:                                     "command: must not be empty",
		`executor: {command: " "}`:                         "executor.command: must not be empty",
		`executor: {command: x, args: [y]}`:                "executor.args: give either",
		`executor: {command: x}, command: y`:               "command: would never run",
		`executor: {command: x}, args: [y]`:                "args: would never run",
		`executor: {command: x, env: {A=: b}}`:             `executor.env["A="]: a variable's name`,
		`executor: {command: x, env: {A: b}}, env: {A: c}`: `executor.env["A"]: env["A"] sets this variable too`,
		`executor: {command: x, uris: [{url: a}]}`:         "executor.uris[0].url: must be a URL",
		`executor: {command: x, resources: {ports: 1}}`:    "executor.resources.ports: neither",
		`executor: {command: x, resources: {memory: 0}}`:   "executor.resources.memory: must be at least",
		`command: x, load: 1, resources: {cpus: 1}`:        "load: stands for",
		`command: x, load: 1, resources: {memory: 1}`:      "load: stands for",
		`command: x, files: [""]`:                          "files[0]: must not be empty",
		`command: x, pool: {}`:                             "pool: one of workers, total_cpus must be set",
		`command: x, pool: {total_cpus: 2.5}`:              "pool.total_cpus: 2.5 is not a multiple of resources.cpus, which is 1",
		lines + `inputs: [a], count: 2`:                    "count: must be the number of inputs, 1",
		lines + `inputs: [a], input_upload: u`:             "input_upload: give either",
		lines + `resources: {ports: 1}`:                    "resources.ports: neither",
		pool + `count: 1`:                                  "count: does not go with a pool",
		pool + `max_parallel: 1`:                           "max_parallel: does not go",
		pool + `max_failures: 1`:                           "max_failures: does not go",
		pool + `retry: {limit: -1}`:                        "retry.limit: does not go",
		pool + `at_most_once: true`:                        "at_most_once: does not go",
		pool + `executor: {}`:                              "executor: does not go",
		pool + `inputs: [a]`:                               "inputs: does not go",
		pool + `env: {CPUS: 1}`:                            `env["CPUS"]: Tender sets`,

		`env: {A: ` + half + `}, executor: {command: x, env: {B: x` + half + `}}`: `executor.env["B"]: too long to exec`,
	} {
		wantProblem(t, fields, check(t, "{"+fields+"}", &tenderv1.JobSpec{}), want)
	}
}

func TestGoodExecutorsPoolsAndLoadsPass(t *testing.T) {
	for _, fields := range []string{
		`executor: {args: [x]}, inputs: [a, ""], count: 2`,
		`executor: {}, command: x, count: 3, files: [a]`,
		`command: x, inputs: [a]`,
		`command: x, load: 2, resources: {disk: 1GiB}, env: {CPUS: 1}`,
		`command: x, pool: {total_cpus: 0.9}, resources: {cpus: 0.3, ports: 1}, retry: {backoff: 2s}`,
	} {
		if problems := check(t, "{"+fields+"}", &tenderv1.JobSpec{}); problems != nil {
			t.Errorf("%s: %v", fields, problems)
		}
	}
}
