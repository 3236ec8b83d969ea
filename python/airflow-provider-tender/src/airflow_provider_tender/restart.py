"""Decides what a task's new try, or its end by a signal, means for its job."""

from collections.abc import Iterable, Sequence

from tender import Job, JobState
from tender.resume import under_way

# The states that a user's hand or a timeout of the run gives a running task. One that is cleared is restarting.
_CANCELLED = frozenset({"failed", "success", "skipped", "upstream_failed", "removed", "restarting"})


def reusable(jobs: Sequence[Job], retries: int) -> bool:
    """`jobs` are those since the task was last cleared, newest first.

    A restart of the scheduler gives a task a try that costs no retry, and that must not buy a failed job another run.
    """
    latest = jobs[0]
    return under_way(latest) or latest.state == JobState.SUCCEEDED or (latest.state == JobState.FAILED and len(jobs) > retries)


def cancelled(states: Iterable[str | None]) -> bool:
    """`states` has the task's state, or nothing if its run was deleted. In any other state a later try is to come."""
    return all(state in _CANCELLED for state in states)
