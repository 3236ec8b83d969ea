"""The plugin in real Snakemake, whose command is $SNAKEMAKE."""

import os
import signal
from datetime import timedelta

import pytest

from processes import Gate, Process, until
from tender import JobState

SNAKEFILE = f"""
envvars: "GATE"

rule second:
    input: "first.txt"
    output: "second.txt"
    shell: "cp {{input}} {{output}}"

rule first:
    input: "in.txt"
    output: "first.txt"
    params: word=config.get("word", "one")
    threads: 2
    resources: mem_mib=300, disk_mib=200, gpu=1, runtime="2h", tender_queue="film", tender_priority=5, tender_labels="size=big"
    shell: '''cat {{input}} > {{output}}; echo {{params.word}} >> {{output}}; {Gate.SCRIPT}'''
"""


class Workflow:
    def __init__(self, directory, proxy, client, gate):
        self.directory, self._proxy, self._client, self._gate, self.processes = directory, proxy, client, gate, []
        directory.mkdir()
        (directory / "Snakefile").write_text(SNAKEFILE)
        (directory / "in.txt").write_text("in\n")

    def start(self, *args):
        flags = ["--executor", "tender", "--tender-server", self._proxy.address, "--jobs", "4", "--seconds-between-status-checks", "1"]
        log = self.directory.parent / f"snakemake-{len(self.processes)}.log"
        env = os.environ | self._gate.env | {"XDG_CACHE_HOME": str(self.directory.parent / "cache")}
        self.processes.append(Process(log, os.environ["SNAKEMAKE"], *flags, "--scheduler", "greedy", *args, cwd=self.directory, env=env))
        return self.processes[-1]

    def restart(self, *args):
        self.processes[-1].kill_group()
        self.start("--unlock").exits(0)
        return self.start("--rerun-incomplete", *args)

    def jobs(self, rule="first"):
        """Oldest first."""
        return list(self._client.jobs(label=[f"snakemake.workdir={self.directory}", f"snakemake.rule={rule}"]))[::-1]

    def states(self, rule="first"):
        return [job.state for job in self.jobs(rule)]

    @property
    def result(self):
        return (self.directory / "second.txt").read_text().split()


@pytest.fixture
def workflow(tmp_path, proxy, client, gate):
    workflow = Workflow(tmp_path / "it's a $dir", proxy, client, gate)
    yield workflow
    for process in workflow.processes:
        process.kill_group()


def test_resources_are_mapped(workflow, gate):
    gate.open()
    output = workflow.start("--tender-labels", "team=film").exits(0)
    [job] = workflow.jobs()
    assert workflow.result == ["in", "one"] and f"tender logs {job.id}" in output
    spec, resources = job.spec, job.spec.resources
    assert (resources.cpus, resources.memory, resources.disk, resources.gpus) == (2, "300MiB", "200MiB", 1)
    assert (spec.timeout, spec.queue, spec.priority, spec.labels["team"], spec.labels["size"]) == (
        timedelta(hours=2),
        "film",
        5,
        "film",
        "big",
    )
    assert str(gate.directory) not in repr(spec)


def test_each_deliberate_rerun_runs(workflow, gate):
    gate.open()
    workflow.start("first.txt").exits(0)
    for runs, (change, flags) in enumerate(
        [
            (lambda: None, ["--forcerun", "first"]),
            (lambda: None, ["--forcerun", "first"]),
            (lambda: (workflow.directory / "in.txt").write_text("new\n"), []),
            (lambda: (workflow.directory / "first.txt").unlink(), []),
            (lambda: None, ["--config", "word=two"]),
        ],
        start=2,
    ):
        change()
        workflow.start("first.txt", *flags).exits(0)
        assert len(workflow.jobs()) == gate.runs == runs
    assert (workflow.directory / "first.txt").read_text() == "new\ntwo\n"


def test_a_failure_says_why_and_a_retry_runs(workflow, gate):
    gate.open(3)
    output = workflow.start("--retries", "1").exits(1)
    assert "exit code 1" in output and "exit status 3" in output
    assert (workflow.states(), gate.runs) == ([JobState.FAILED] * 2, 2)


def test_a_refusal_says_why(workflow):
    assert "nowhere" in workflow.start("--set-resources", "first:tender_queue=nowhere").exits(1)


def test_an_interrupt_kills_the_jobs(workflow, gate):
    snakemake = workflow.start()
    until(lambda: gate.runs)
    snakemake.stop(signal.SIGINT)
    until(lambda: workflow.states() == [JobState.KILLED])


@pytest.mark.parametrize(("replied", "flags"), [(True, []), (False, []), (True, ["--forceall"])])
def test_a_restart_takes_up_a_running_job(workflow, proxy, gate, replied, flags):
    if not replied:
        proxy.cut("POST /v1/jobs", hold=True)
    workflow.start(*flags)
    until(lambda: gate.runs)
    snakemake = workflow.restart(*flags)
    snakemake.says("was already submitted")
    gate.open()
    snakemake.exits(0)
    assert (len(workflow.jobs()), len(workflow.jobs("second")), gate.runs, workflow.result) == (1, 1, 1, ["in", "one"])


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_job_that_ended_meanwhile_is_not_run_again(workflow, gate, earlier_runs):
    """After an earlier run, Snakemake's records still say that the parameters have changed."""
    if earlier_runs:
        gate.open()
        workflow.start("first.txt", "--config", "word=old").exits(0)
        gate.close()
    snakemake = workflow.start()
    until(lambda: gate.runs > earlier_runs)
    snakemake.kill_group()
    gate.open()
    until(lambda: workflow.states()[-1] == JobState.SUCCEEDED)
    workflow.restart().exits(0)
    assert (len(workflow.jobs()), gate.runs, workflow.result) == (earlier_runs + 1, earlier_runs + 1, ["in", "one"])


def test_an_output_that_was_deleted_meanwhile_is_made_again(workflow, gate):
    snakemake = workflow.start()
    until(lambda: gate.runs)
    snakemake.kill_group()
    gate.open()
    until(lambda: workflow.states() == [JobState.SUCCEEDED])
    (workflow.directory / "first.txt").unlink()
    workflow.restart().exits(0)
    assert (gate.runs, workflow.result) == (2, ["in", "one"])


@pytest.mark.parametrize(
    ("text", "flags", "result"), [("new", [], "new one"), ("", ["--config", "word=two"], "in two"), ("", ["-R", "first"], "in one")]
)
def test_a_restart_with_a_change_replaces_the_running_job(workflow, gate, text, flags, result):
    workflow.start()
    until(lambda: gate.runs)
    if text:
        (workflow.directory / "in.txt").write_text(f"{text}\n")
    snakemake = workflow.restart(*flags)
    until(lambda: gate.runs == 2)
    gate.open()
    snakemake.exits(0)
    assert (workflow.states(), workflow.result) == ([JobState.KILLED, JobState.SUCCEEDED], result.split())


def test_names_stay_text_in_groups_and_scripts(workflow):
    name = "it's $(touch injected) `touch injected` \\n x"
    (workflow.directory / "make_b.py").write_text("open(snakemake.output[0], 'w').write(open(snakemake.input[0]).read())")
    (workflow.directory / "Snakefile").write_text(
        """
rule all:
    input: [f"in{n}" for n in range(21)], "NAME.b"
    output: touch("done")
rule a:
    output: "{name}.a"
    group: "both"
    shell: "echo made > {output:q}"
rule b:
    input: "{name}.a"
    output: "{name}.b"
    group: "both"
    script: "make_b.py"
""".replace('"NAME.b"', repr(f"{name}.b"))
    )
    for n in range(21):
        (workflow.directory / f"in{n}").touch()
    workflow.start().exits(0)
    assert (workflow.directory / f"{name}.b").read_text() == "made\n"
    assert not (workflow.directory / "injected").exists()


@pytest.mark.parametrize(("flags", "directory"), [([], "sub"), (["--directory", "other"], "other")])
def test_config_stays_text_in_any_working_directory(workflow, flags, directory):
    word = 'it\'s "$(echo not)" run'
    (workflow.directory / "Snakefile").write_text("""
workdir: "sub"
rule a:
    output: "out"
    run: open(output[0], "w").write(config["word"])
""")
    workflow.start(*flags, "--config", f"word={word}").exits(0)
    assert (workflow.directory / directory / "out").read_text() == word
