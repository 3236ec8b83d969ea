"""Nothing is lost or done twice when replies are cut, or the server restarts or is overloaded."""

import os
import signal
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from processes import DEADLINE, Gate, until
from tender import Client, EventType, JobSpec, JobState, errors
from tender.resume import Work, under_way


def labelled(**fields):
    return JobSpec(labels={"test": uuid.uuid4().hex}, **fields)


def jobs_of(client, spec):
    return list(client.jobs(label=[f"test={spec.labels['test']}"]))


@pytest.fixture
def nobody():
    """An address that is taken, and refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def test_lost_replies_make_one_job(client, proxy, tmp_path):
    (tmp_path / "file").write_bytes(os.urandom(100_000))
    spec = labelled(command="test -s file", files=[str(tmp_path / "file")])
    cuts = [proxy.cut("POST /v1/uploads"), proxy.cut("POST /v1/jobs", times=2)]
    job = client.wait(client.submit(spec).id)
    assert all(cut.is_set() for cut in cuts)
    assert [each.id for each in jobs_of(client, spec)] == [job.id]


def test_cut_streams_have_no_gap_and_no_repeat(client, proxy):
    job = client.wait(client.submit(JobSpec(command="seq 100000 | tee out", outputs=["out"], count=3)).id)
    numbers = "".join(f"{n}\n" for n in range(1, 100001)).encode()
    events = list(client.events(job_id=job.id, stored_only=True))
    cuts = [
        proxy.cut("/v1/events", after_bytes=2000, times=2),
        proxy.cut("/log", after_bytes=200_000, times=2),
        proxy.cut("/outputs/out", after_bytes=200_000, times=2),
    ]
    assert list(client.events(job_id=job.id, stored_only=True)) == events
    assert b"".join(piece.data for piece in client.log(job.id)) == numbers
    assert b"".join(client.read_output(job.id, "out")) == numbers
    assert all(cut.is_set() for cut in cuts)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_is_ridden_out(client, proxy, stack, gate, how):
    job = client.submit(JobSpec(command=f"echo before; {Gate.SCRIPT}; echo after", env=gate.env))
    log, events = client.log(job.id, follow=True), client.events(job_id=job.id)
    assert (next(log).data, next(events).type) == (b"before\n", EventType.JOB_SUBMITTED)
    with ThreadPoolExecutor() as threads:
        ended, rest = threads.submit(client.wait, job.id), threads.submit(list, log)
        until(lambda: proxy.count("newOnly"))
        stack.process.stop(how)
        gate.open()
        stack.start()
        assert ended.result(DEADLINE).state == JobState.SUCCEEDED
        assert b"".join(piece.data for piece in rest.result(DEADLINE)) == b"after\n"
    stored = list(client.events(job_id=job.id, stored_only=True))[1:]
    assert [next(events) for _ in stored] == stored
    assert gate.runs == 1


def test_overload_is_waited_out(guarded):
    hasty, patient = (Client(guarded.address, token_file=guarded.tokens / "bob", patience=seconds) for seconds in (0, DEADLINE))
    with pytest.raises(errors.Overloaded):
        for _ in range(10_000):
            list(hasty.jobs())
    spec = labelled(command="true")
    assert len({patient.submit(spec).id for _ in range(5)}) == len(jobs_of(patient, spec)) == 5


def test_another_replica_is_tried(stack, nobody):
    assert Client(f"{nobody},{nobody},{stack.address}").submit(JobSpec(command="true")).id


def test_a_server_that_is_not_there_is_named(nobody):
    with pytest.raises(errors.Unavailable, match=f"no Tender server answers at {nobody}"):
        Client(nobody).get("1")


def test_work_is_taken_up_until_its_revision_changes(client, gate):
    spec, identity = labelled(command=Gate.SCRIPT, env=gate.env), uuid.uuid4().hex

    def start(revision):
        return Work(client, identity).attach_or_submit(spec, revision, lambda jobs: under_way(jobs[0]))

    first, new = start(1)
    again, new_again = start(1)
    assert (again.id, new, new_again) == (first.id, True, False)
    second, _ = start(2)
    assert client.get(first.id).ended_at <= second.submitted_at
    assert start(1)[0].id not in (first.id, second.id)


def test_rivals_submit_the_same_work_once(client, gate):
    spec, identity = labelled(command=Gate.SCRIPT, env=gate.env), uuid.uuid4().hex
    with ThreadPoolExecutor(8) as threads:
        ids = threads.map(lambda n: Work(client, identity).attach_or_submit(replace(spec, name=str(n)), 1, bool)[0].id, range(8))
        assert len(set(ids)) == len(jobs_of(client, spec)) == 1


def test_work_is_not_answered_by_another_users_job(guarded):
    works = [Work(Client(guarded.address, token_file=guarded.tokens / user), "same") for user in ("ada", "bob")]
    assert [work.attach_or_submit(JobSpec(command="true"), 1, bool)[0].owner for work in works] == ["ada", "bob"]
