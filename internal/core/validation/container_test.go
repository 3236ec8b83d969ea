package validation_test

import (
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

// refuses takes the fields of a spec besides its command.
func refuses(t *testing.T, cases map[string]string) {
	t.Helper()
	for fields, want := range cases {
		problems := check(t, "{command: x, "+fields+"}", &tenderv1.JobSpec{})
		wantProblem(t, fields, problems, want)
		if strings.Contains(problems.Error(), "hunter2") {
			t.Errorf("a secret is quoted in %v", problems)
		}
	}
}

func TestBadContainerNamesItsField(t *testing.T) {
	for fields, want := range map[string]string{
		`containerizer: docker`:                           "image: Docker's containerizer needs an image",
		`force_pull: true`:                                "force_pull: there is no image",
		`parameters: [{key: init}]`:                       "parameters: are options of `docker run`",
		`image: a, parameters: [{key: name}]`:             "parameters[0].key: Mesos names the container",
		`image: a, parameters: [{key: --init}]`:           "parameters[0].key: must be an option's long name",
		`image: a, parameters: [{key: a=b}]`:              "parameters[0].key: must be an option's long name",
		`image: a, networks: [{name: a}, {name: b}]`:      "networks: Docker's containerizer takes one",
		`networks: [{name: a}, {name: a}]`:                `networks[1]: "a" is joined twice`,
		`port_mappings: [{container_port: 80}]`:           "port_mappings: Mesos's containerizer maps ports only into",
		`image: a, port_mappings: [{host_port: 80}]`:      "port_mappings[0].container_port: must be greater",
		`image: a, volumes: [{container_path: "/a:/b"}]`:  "volumes[0]: Docker cannot mount a path with ':'",
		`volumes: [{container_path: a, host_path: b}]`:    "volumes[0].container_path: must be absolute, unless",
		`volumes: [{container_path: a}]`:                  "volumes[0].container_path: must be absolute, unless",
		`volumes: [{container_path: /, host_path: /b}]`:   "volumes[0].container_path: must be a path below",
		`volumes: [{container_path: .., host_path: /b}]`:  "volumes[0].container_path: must be a path below",
		`volumes: [{container_path: /a, host_path: ../}]`: "volumes[0].host_path: must be absolute, or",

		`volumes: [{container_path: /a}, {container_path: /a/}]`:                                          "volumes[1].container_path: is the same path as",
		`image: a, networks: [{name: Host}], port_mappings: [{container_port: 80}]`:                       "port_mappings: ports cannot be mapped on network host",
		`image: a, port_mappings: [{container_port: 1, host_port: 9}, {container_port: 2, host_port: 9}]`: "port_mappings[1].host_port: 9 is mapped twice",
	} {
		refuses(t, map[string]string{"container: {" + fields + "}": "container." + want})
	}
}

func TestBadSecretNamesItsFieldAndNotItsValue(t *testing.T) {
	long := func(kib int) string { return strings.Repeat("hunter2 ", kib<<7) + "." }
	refuses(t, map[string]string{
		`secrets: [{env: A}]`:                                 "secrets[0].value: give a value or a reference; Tender never returns a value",
		`secrets: [{value: hunter2}]`:                         "secrets[0]: give env, file or both",
		`secrets: [{env: A, value: hunter2, reference: r}]`:   "secrets[0].reference: give either",
		`secrets: [{env: A, value: hunter2, key: k}]`:         "secrets[0].key: picks a part",
		`secrets: [{env: A, value: "hunter2\0"}]`:             "secrets[0].value: must not contain a NUL",
		`secrets: [{env: A=hunter2, value: x}]`:               "secrets[0].env: a variable's name",
		`secrets: [{env: TENDER_ATTEMPT, value: hunter2}]`:    "secrets[0].env: Tender sets",
		`secrets: [{env: A, value: hunter2}], env: {A: b}`:    `secrets[0].env: env["A"] sets this variable too`,
		`secrets: [{env: A, value: a}, {env: A, value: b}]`:   "secrets[1].env: secrets[0].env sets this variable too",
		`secrets: [{file: a, value: a}, {file: a, value: b}]`: "secrets[1].file: is the same path as secrets[0].file",
		`secrets: [{file: ./stdout, value: hunter2}]`:         "secrets[0].file: is where Mesos keeps the task's stdout",
		`secrets: [{file: stderr/a, value: hunter2}]`:         "secrets[0].file: lies below the task's stderr, which is a file",
		`secrets: [{file: /../a, value: hunter2}]`:            "secrets[0].file: must be a path below",
		`secrets: [{file: a, value: ` + long(64) + `}]`:       "secrets[0].value: is larger than the limit of 65536 bytes",

		`secrets: [{file: a, value: a}, {file: a/b, value: b}]`:      "secrets[1].file: lies below secrets[0].file, which is a file",
		`secrets: [{file: /a/b/c, value: a}, {file: /a/, value: b}]`: "secrets[0].file: lies below secrets[1].file",

		`secrets: [{file: /a, value: a}], container: {volumes: [{container_path: /a/b}]}`: "container.volumes[0].container_path: lies below secrets[0].file",

		`secrets: [{file: a, value: hunter2}], container: {image: a}`: "secrets[0].file: Docker's containerizer cannot put a secret in a file",
		`secrets: [{env: A, reference: r}], container: {image: a}`:    "secrets[0].reference: Docker's containerizer cannot resolve",
	})
}

func TestBadWishNamesItsField(t *testing.T) {
	refuses(t, map[string]string{
		`resources: {custom: {Mem: 1}}`:            `resources.custom["Mem"]: is not custom: use resources.memory`,
		`resources: {custom: {GPU: 1}}`:            `resources.custom["GPU"]: is not custom: use resources.gpus`,
		`resources: {custom: {cpu: 1}}`:            `resources.custom["cpu"]: is not custom: use resources.cpus`,
		`resources: {custom: {"": 1}}`:             `resources.custom[""]: the name must not be empty`,
		`constraints: [{in: [a]}]`:                 "constraints[0].attribute: is missing or empty",
		`resources: {custom: {ports: 1}}`:          `resources.custom["ports"]: is not custom: use resources.ports`,
		`resources: {custom: {a: 0.0004}}`:         `resources.custom["a"]: must be at least 0.001`,
		`resources: {custom: {a: -1}}`:             `resources.custom["a"]: must be greater`,
		`resources: {custom: {a: NaN}}`:            `resources.custom["a"]: must be greater`,
		`preferences: [{attribute: a}]`:            "preferences[0]: one of in, not_in, like must be set",
		`preferences: [{attribute: a, like: "("}]`: "preferences[0].like: error parsing regexp",
		`user: "1000:1000"`:                        "user: must be the name of a user",

		`constraints: [{attribute: a, max_per: 0}]`: "constraints[0]: one of in, not_in, like, max_per must be set: max_per must be at least 1",

		`env: {PORT1: 1}, container: {image: a, port_mappings: [{container_port: 1}, {container_port: 2, host_port: 2}]}`: `env["PORT1"]: Tender sets`,
	})
	problems := validation.Problems(validation.Check(&tenderv1.JobSpec{Command: "x", Placement: 9}))
	wantProblem(t, "placement 9", problems, "placement: value must be one of the defined")
}

func TestWhatMesosCanRunPasses(t *testing.T) {
	for _, fields := range []string{
		`container: {containerizer: mesos}`,
		`constraints: [{attribute: a, in: ["b=c", ""], max_per: 0}]`,
		`container: {volumes: [{container_path: /a}]}, secrets: [{file: /a/b, value: a}, {file: /a/bc, value: a}, {file: a/stdout, value: a}]`,
		`container: {image: a}, secrets: [{env: A, value: a}], user: app`,
		`container: {image: a, containerizer: mesos}, secrets: [{env: A, file: /run/a, reference: /db, key: k}, {file: b/c, value: b}]`,
		`container: {image: a, port_mappings: [{container_port: 53, host_port: 53}, {container_port: 53, host_port: 53, protocol: udp}]}, env: {PORT1: x}`,
		`container: {image: a, volumes: [{container_path: /a, read_only: true}, {container_path: b, host_path: /b}, {container_path: /c, host_path: .}],
			networks: [{name: net1, labels: {k: v}}], parameters: [{key: memory-swap, value: -1}, {key: net, value: net1}]}`,
		`secrets: [{file: a, value: ` + strings.Repeat("x", 64<<10) + `}, {env: B, value: ` + strings.Repeat("x", 25<<10) + `}]`,
	} {
		if problems := check(t, "{command: x, "+fields+"}", &tenderv1.JobSpec{}); problems != nil {
			t.Errorf("%.100s: %v", fields, problems)
		}
	}
	if problems := check(t, `{name: q, quota: {custom: {licences: 0}}}`, &tenderv1.Queue{}); problems != nil {
		t.Errorf("a quota of none: %v", problems)
	}
}

func TestAVariableThatAShellWouldDropIsRefused(t *testing.T) {
	const rule = ": the name may have only letters, digits and _"
	for spec, want := range map[string]string{
		`{command: x, env: {a.b-c: x}}`:                `env["a.b-c"]` + rule,
		`{command: x, secrets: [{env: 1a, value: x}]}`: "secrets[0].env" + rule,
		`{args: [x], executor: {}, env: {é: x}}`:       `env["é"]` + rule,
		`{executor: {command: x, env: {a.b: x}}}`:      `executor.env["a.b"]` + rule,
		`{args: [./a=b], env: {a.b: x}}`:               `env["a.b"]` + rule,
	} {
		wantProblem(t, spec, check(t, spec, &tenderv1.JobSpec{}), want)
	}
	for _, spec := range []string{`{args: [x], env: {a.b-c: x}}`, `{executor: {args: [x]}, env: {a.b: x}}`, `{command: x, env: {_a1: x}}`} {
		if problems := check(t, spec, &tenderv1.JobSpec{}); problems != nil {
			t.Errorf("%s: %v", spec, problems)
		}
	}
}
