"""Says why a job did not succeed."""

from .api import Job, Task


def describe(job: Job, failed: Task | None) -> str:
    """`failed` is the first of its failed tasks, if it has any."""
    text = f"job {job.id} ({job.spec.name})" if job.spec.name else f"job {job.id}"
    text += f" {job.state.name.lower()}"
    if job.skip_reason:
        text += f": {job.skip_reason}"
    if failed and failed.attempts:
        last = failed.attempts[-1]
        others = f" (1 of {job.counts.failed} that failed)" if job.counts.failed > 1 else ""
        text += f": task {failed.index}{others} on {last.hostname}: {last.reason}\n{last.stderr_tail}"
    return text.rstrip()
