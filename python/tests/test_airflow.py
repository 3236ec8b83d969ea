"""The operator in real Airflow: an API server, a scheduler and its LocalExecutor."""

import contextlib
import os
import signal
import socket
import subprocess
import uuid
from pathlib import Path

import httpx
import psutil
import pytest

from processes import Process, until
from tender import JobState

TESTS = Path(__file__).parent
GREETING = "it's $(echo not) `run`"


class Airflow:
    def __init__(self, home, tender):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.home, url = home, f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=f"{url}/api/v2", timeout=60, trust_env=False)
        settings = {
            "API__BASE_URL": url,
            "API_AUTH__JWT_SECRET": uuid.uuid4().hex * 2,
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
            "CORE__DAGS_FOLDER": TESTS / "dags",
            "CORE__LOAD_EXAMPLES": False,
            "CORE__PARALLELISM": 4,
            "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": True,
            "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db?timeout=60",
            "SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": 2,
            "SCHEDULER__SCHEDULER_HEALTH_CHECK_THRESHOLD": 10,
            "SCHEDULER__SCHEDULER_HEARTBEAT_SEC": 1,
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.3,
            "WORKERS__EXECUTION_API_RETRY_WAIT_MAX": 0.1,
            "WORKERS__EXECUTION_API_RETRY_WAIT_MIN": 0.1,
            "WORKERS__EXECUTION_API_TIMEOUT": 60,
            "WORKERS__MIN_HEARTBEAT_INTERVAL": 1,
        }
        self.env = os.environ | {f"AIRFLOW__{name}": str(value) for name, value in settings.items()}
        self.env |= {"AIRFLOW_HOME": str(home), "AIRFLOW_CONN_TENDER": f"generic://{tender}", "AIRFLOW_VAR_PLAIN": "hunter2"}
        self.env["PYTHONPATH"] += f":{TESTS}"
        self.processes = []
        for command in (["db", "migrate"], ["dags", "reserialize"]):
            subprocess.run(["airflow", *command], env=self.env, check=True)

    def _start(self, *command):
        self.processes.append(Process(self.home / f"{command[0]}-{len(self.processes)}.log", "airflow", *command, env=self.env))
        return self.processes[-1]

    def start_scheduler(self):
        self.scheduler = self._start("scheduler", "--skip-serve-logs")

    def start_api(self):
        self.api = self._start("api-server", "--host", "127.0.0.1", "--port", str(self.port), "--workers", "1")
        self.api.says("Uvicorn running on")
        self.http.headers["Authorization"] = "Bearer " + self.ask("GET", f"http://127.0.0.1:{self.port}/auth/token")["access_token"]

    def ask(self, method, path, **body):
        reply = self.http.request(method, path, json=body or None)
        assert reply.is_success, reply.text
        return reply.json()


class Run:
    """One run of a DAG."""

    def __init__(self, airflow, client, gate, dag):
        self.airflow, self.client, self.dag, self.id = airflow, client, dag, uuid.uuid4().hex
        self.path = f"/dags/{dag}/dagRuns/{self.id}"
        conf = {"gate": str(gate.directory), "greeting": GREETING}
        airflow.ask("POST", f"/dags/{dag}/dagRuns", dag_run_id=self.id, logical_date=None, conf=conf)

    @property
    def task(self):
        return self.airflow.ask("GET", f"{self.path}/taskInstances/job")

    @property
    def jobs(self):
        """Their states, oldest first."""
        return [job.state for job in self.client.jobs(label=[f"airflow.run={self.id}"])][::-1]

    @property
    def tries(self):
        return len(list(self.airflow.home.glob(f"logs/*/run_id={self.id}/*/*.log")))

    def log(self, try_number):
        return "".join(file.read_text() for file in self.airflow.home.glob(f"logs/*/run_id={self.id}/*/attempt={try_number}.log"))

    def logs(self, try_number, text):
        until(lambda: text in self.log(try_number))

    def ends(self, expected):
        state = until(lambda: (now := self.airflow.ask("GET", self.path)["state"]) in ("success", "failed") and now)
        assert state == expected, self.log("*")

    def clear(self):
        self.airflow.ask("POST", f"/dags/{self.dag}/clearTaskInstances", dag_run_id=self.id, dry_run=False, only_failed=False)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_finishes_with_one_job(run, gate):
    gate.open()
    run.ends("success")
    assert (run.jobs, gate.runs) == ([JobState.SUCCEEDED], 1)


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, _session_proxy):
    airflow = Airflow(tmp_path_factory.mktemp("airflow"), _session_proxy.address)
    with contextlib.ExitStack() as running:
        running.callback(lambda: [process.kill_group() for process in airflow.processes])
        airflow.start_scheduler()
        airflow.start_api()
        yield airflow


@pytest.fixture
def trigger(airflow, client, gate):
    return lambda dag: Run(airflow, client, gate, dag)


def test_a_task_runs_its_job_and_a_clear_runs_another(trigger, airflow, client, gate):
    gate.open()
    run = trigger("once")
    run.ends("success")
    job = client.get(airflow.ask("GET", f"{run.path}/taskInstances/job/xcomEntries/return_value")["value"])
    assert (job.spec.name, job.spec.queue, job.spec.resources.cpus) == ("once.job", "film", 2)
    for line in (f"Submitted Tender job {job.id}", f"stdout: {GREETING}", "stderr: grumble", "stdout: key ***"):
        assert line in run.log(1)
    assert "hunter2" not in run.log(1) + str(run.task)

    run.clear()
    run.logs(2, "Submitted")
    run.ends("success")
    assert (run.jobs, gate.runs) == ([JobState.SUCCEEDED] * 2, 2)


def test_a_failed_job_says_why_and_a_retry_runs_another(trigger, gate):
    gate.open(3)
    run = trigger("retried")
    run.ends("failed")
    assert (run.jobs, gate.runs) == ([JobState.FAILED] * 2, 2)
    assert "exit code 3" in run.log(2)


def test_each_mapped_task_has_its_own_job_and_its_text_stays_text(trigger):
    run = trigger("mapped")
    run.ends("success")
    assert run.jobs == [JobState.SUCCEEDED] * 2


def test_a_task_that_is_killed_takes_up_its_job(trigger, gate):
    run = trigger("retried")
    run.logs(1, "grumble")
    os.kill(run.task["pid"], signal.SIGKILL)
    run.logs(2, "Took up Tender job")
    assert_finishes_with_one_job(run, gate)


def test_a_task_that_is_killed_before_the_reply_takes_up_its_ended_job(trigger, proxy, gate):
    gate.open()
    submitted = proxy.cut("POST /v1/jobs", hold=True)
    run = trigger("retried")
    until(lambda: submitted.is_set() and run.jobs == [JobState.SUCCEEDED])
    os.kill(run.task["pid"], signal.SIGKILL)
    run.ends("success")
    assert (run.jobs, gate.runs, run.task["try_number"]) == ([JobState.SUCCEEDED], 1, 2)


@pytest.mark.parametrize("with_workers", [True, False])
def test_a_restart_of_the_scheduler_submits_nothing(trigger, airflow, gate, with_workers):
    run = trigger("once")
    run.logs(1, "grumble")
    if with_workers:
        airflow.scheduler.kill_group()
    else:
        airflow.scheduler.stop(signal.SIGKILL)
    airflow.start_scheduler()
    run.logs(2, "Took up Tender job")
    if not with_workers:
        run.logs(1, "The Tender job goes on")
    assert_finishes_with_one_job(run, gate)


def test_a_restart_of_the_api_server_submits_nothing(trigger, airflow, gate):
    run = trigger("persistent")
    run.logs(1, "grumble")
    first_try = psutil.Process(run.task["pid"])
    airflow.api.kill_group()
    until(lambda: run.tries > 1)
    airflow.start_api()
    run.logs("*", "Took up Tender job")
    until(lambda: has_ended(first_try))
    assert_finishes_with_one_job(run, gate)


def test_clearing_or_failing_a_running_task_kills_its_job(trigger, airflow, gate):
    run = trigger("once")
    run.logs(1, "grumble")
    until(lambda: gate.runs)
    run.clear()
    run.logs(2, "grumble")
    until(lambda: gate.runs == 2)
    assert run.jobs == [JobState.KILLED, JobState.RUNNING]
    airflow.ask("PATCH", f"{run.path}/taskInstances/job", new_state="failed")
    until(lambda: run.jobs == [JobState.KILLED] * 2)


def test_a_timeout_kills_the_job(trigger):
    run = trigger("hurried")
    run.ends("failed")
    until(lambda: run.jobs == [JobState.KILLED])
