"""Lets a program that was restarted find its job again, with no record of its own.

A record could be lost between the submission and its writing, so the job's labels are the record.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from .api import GetCallerRequest, Job, JobSpec, StopCause
from .client import Client
from .errors import AlreadyExists

_WORK, _REVISION = "tender.work", "tender.revision"


class Work:
    """Something that one job at a time does, such as a step of a workflow.

    `identity` tells it from the user's other work. Like a revision, it is anything that JSON can hold.
    """

    def __init__(self, client: Client, identity: object) -> None:
        self._client = client
        self._owner = client.call(GetCallerRequest()).name
        self._label = _digest(identity)

    def attach_or_submit(self, spec: JobSpec, revision: object, reuse: Callable[[Sequence[Job]], bool]) -> tuple[Job, bool]:
        """Returns the job to wait for, and whether it is new.

        The latest job is taken if it is of this revision and `reuse` agrees, which gets that revision's jobs,
        newest first. Otherwise it is killed, and a new one follows its end.
        """
        if spec.idempotency_key:
            raise ValueError("the spec's idempotency_key must be empty, since it is set for each run")
        spec = replace(spec, labels={**spec.labels, _WORK: self._label, _REVISION: _digest(revision)})
        try:
            return self._attach_or_submit(spec, reuse)
        except AlreadyExists:  # An earlier process's submission has only now arrived.
            return self._attach_or_submit(spec, reuse)

    def kill(self) -> None:
        """Kills its job, even one whose submission was not answered."""
        for job in self._jobs():
            if not job.ended_at:
                self._client.kill(job.id)

    def _attach_or_submit(self, spec: JobSpec, reuse: Callable[[Sequence[Job]], bool]) -> tuple[Job, bool]:
        jobs = self._jobs()
        current = [job for job in jobs if job.spec.labels.get(_REVISION) == spec.labels[_REVISION]]
        if current and current[0] is jobs[0] and reuse(current):
            return jobs[0], False
        for job in jobs:
            if not job.ended_at:
                self._client.wait(self._client.kill(job.id).id, check=False)
        # With this key a job has one successor, however many processes submit one.
        key = _digest([self._owner, self._label, jobs[0].id if jobs else None])
        return self._client.submit(replace(spec, idempotency_key=key)), True

    def _jobs(self) -> list[Job]:
        # Any user can give a job any label.
        return list(self._client.jobs(owner=self._owner, label=[f"{_WORK}={self._label}"]))


def under_way(job: Job) -> bool:
    """Whether a job has neither ended nor been stopped."""
    return not job.ended_at and job.stop_cause == StopCause.UNSPECIFIED


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
