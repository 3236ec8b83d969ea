"""What the client does while nothing goes wrong with the server."""

import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from processes import Gate
from tender import Client, Dependency, EventType, JobFailed, JobSpec, JobState, LogStream, Resources, RetryPolicy, Secret, api, errors
from tender._download import save
from tender._protojson import decode, encode


def stdout(client, job, **fields):
    return b"".join(piece.data for piece in client.log(job.id, **fields))


def test_a_spec_comes_back_as_it_was_sent(client):
    spec = JobSpec(
        name="é 😀 \x7f \u2028 \"'\\ 1e3",
        command="true",
        queue="film",
        env={"snake_case": "null", "N": "007"},
        resources=Resources(cpus=0.25, memory="64MiB", gpus=0),
        timeout=timedelta(days=2, milliseconds=1500),
        start_at=datetime(2099, 1, 2, 3, 4, 5, 6000, UTC),
        constraints=[api.Constraint(attribute="rack", in_=["a"])],
        matrix={"A": ["1", "x"]},
        placement=api.Placement.SPREAD,
    )
    stored = client.kill(client.submit(spec).id).spec
    for field in ("name", "queue", "env", "timeout", "start_at", "constraints", "matrix", "placement"):
        assert getattr(stored, field) == getattr(spec, field)
    assert (stored.resources.cpus, stored.count) == (0.25, 2)


def test_later_fields_and_values_are_taken():
    job = decode(api.Job, {"id": "1", "state": "JOB_STATE_FROZEN", "novelty": {"a": 1}, "counts": {"frozen": 2, "failed": 1}})
    assert (job.state, job.counts.failed) == ("JOB_STATE_FROZEN", 1)
    assert job.state not in list(JobState)
    assert encode(job)["state"] == "JOB_STATE_FROZEN"


def test_files_go_in_and_outputs_come_out(client, proxy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src/data").mkdir(parents=True)
    (tmp_path / "src/data/in.txt").write_text("hello")
    (tmp_path / "src/data/link").symlink_to("in.txt")
    (tmp_path / "run.sh").write_text("#!/bin/sh\nmkdir -p out/empty; cp data/link 'out/a b%?#é'; cp run.sh out; : > out/none\n")
    (tmp_path / "run.sh").chmod(0o755)
    spec = JobSpec(command="./run.sh", files=["run.sh", "src/."], outputs=["out"], count=2)
    job = client.wait(client.submit(spec).id)

    assert len(client.download(job.id, "got")) == 8
    assert (tmp_path / "got/1/out/a b%?#é").read_text() == "hello"
    assert os.access("got/0/out/run.sh", os.X_OK) and not os.access("got/0/out/none", os.X_OK)
    assert (tmp_path / "got/0/out/empty").is_dir()

    os.utime("run.sh", (1, 1))
    assert client.submit(spec).spec.uploads == job.spec.uploads
    assert proxy.count("POST /v1/uploads") == 1


@pytest.mark.parametrize("path", ["../../escaped", "{outside}/escaped", "link/escaped", "link/deeper/escaped"])
def test_no_output_is_written_outside_its_directory(tmp_path, path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (tmp_path / "got/0").mkdir(parents=True)
    (tmp_path / "got/0/link").symlink_to(outside)
    with pytest.raises(errors.TenderError, match="outside"):
        save(api.Output(path=path.format(outside=outside)), [b"x"], tmp_path / "got")
    assert not list(outside.iterdir()) and not (tmp_path / "escaped").exists()


def test_an_output_replaces_a_link_and_not_its_target(tmp_path):
    (tmp_path / "precious").write_text("kept")
    (tmp_path / "got/0").mkdir(parents=True)
    (tmp_path / "got/0/out").symlink_to(tmp_path / "precious")
    assert save(api.Output(path="out"), [b"new"], tmp_path / "got").read_text() == "new"
    assert (tmp_path / "precious").read_text() == "kept"


def test_a_failure_says_why(client):
    job = client.submit(JobSpec(name="doomed", command="echo no such scene >&2; exit 3", retry=RetryPolicy(limit=1, backoff=timedelta(0))))
    with pytest.raises(JobFailed, match=r"(?s)\(doomed\) failed: task 0 on agent1: exit code 3.*no such scene") as failure:
        client.wait(job.id)
    assert failure.value.job.state == client.wait(job.id, check=False).state == JobState.FAILED
    assert [attempt.exit_code for task in client.tasks(job.id) for attempt in task.attempts] == [3, 3]
    assert b"no such scene" in stdout(client, job, stream=LogStream.STDERR, attempt=1)


def test_a_wait_times_out_and_a_kill_ends_it(client, gate):
    job = client.submit(JobSpec(command=Gate.SCRIPT, env=gate.env))
    with pytest.raises(TimeoutError, match=f"job {job.id}"):
        client.wait(job.id, timeout=0.1)
    client.kill(job.id)
    with pytest.raises(JobFailed, match="killed"):
        client.wait(job.id)


def test_a_workflow_is_listed_over_pages(client):
    specs = [JobSpec(name=str(n), command="exit 1", after=[Dependency(job="0")] if n else ()) for n in range(5)]
    jobs = client.submit_all(specs)
    assert [job.id for job in client.jobs(workflow=jobs[0].workflow, page_size=2)] == [job.id for job in reversed(jobs)]
    with pytest.raises(JobFailed, match="skipped: job"):
        client.wait(jobs[-1].id)
    events = client.events(job_id=jobs[0].id, stored_only=True, type=[EventType.JOB_SUBMITTED, EventType.JOB_ENDED])
    assert [event.job_state for event in events] == [JobState.QUEUED, JobState.FAILED]


def test_any_call_can_be_made(client):
    assert client.call(api.PutQueueRequest(queue=api.Queue(name="small", max_pending=1))).max_pending == 1
    with pytest.raises(errors.ResourceExhausted, match="small") as refusal:
        client.submit(JobSpec(command="true", queue="small", count=2))
    assert not isinstance(refusal.value, errors.Overloaded)
    client.call(api.DeleteQueueRequest(name="small"))


def test_a_secret_reaches_its_task_and_no_repr(client):
    spec = JobSpec(command='printf %s "$KEY"', secrets=[Secret(env="KEY", value="hunter2")])
    job = client.wait(client.submit(spec).id)
    assert stdout(client, job) == b"hunter2"
    assert "KEY" in repr(spec) and "hunter2" not in repr(spec) + repr(job)


@pytest.mark.parametrize(
    ("fields", "error", "text"),
    [
        ({"resources": Resources(memory="lots")}, errors.InvalidArgument, "resources.memory"),
        ({"inputs": []}, errors.InvalidArgument, "inputs"),
        ({"queue": "nowhere"}, errors.TenderError, "nowhere"),
        ({"files": ["/no/such/file"]}, FileNotFoundError, "/no"),
        ({"files": "run.sh"}, TypeError, "list"),
        ({"start_at": datetime(2099, 1, 1, tzinfo=UTC).replace(tzinfo=None)}, ValueError, "time zone"),
    ],
)
def test_a_bad_spec_is_named(client, fields, error, text):
    with pytest.raises(error, match=text):
        client.submit(replace(JobSpec(command="true"), **fields))


def test_a_bad_upload_is_named(client, tmp_path):
    (tmp_path / "link").symlink_to("/etc/passwd")
    with pytest.raises(errors.InvalidArgument, match="link"):
        client.upload(tmp_path)


def test_an_upload_that_is_too_large_is_named(stack, tmp_path):
    (tmp_path / "large").write_bytes(os.urandom(16 << 20))
    with pytest.raises(errors.TenderError, match="4 ?MiB"):
        Client(stack.address).upload(tmp_path / "large")


@pytest.mark.parametrize("id", ["", "1/tasks", "1:kill"])
def test_an_id_cannot_make_another_call(client, id):
    with pytest.raises(errors.InvalidArgument, match="id"):
        client.get(id)
