"""What calls raise. Most classes are named for their gRPC status."""

from .api import Job


class TenderError(Exception):
    """The base of the others, and itself a fault of the server's."""


class InvalidArgument(TenderError):
    """A field is wrong. The message names it."""


class NotFound(TenderError):
    """There is no such job, task, attempt, output, upload or queue."""


class AlreadyExists(TenderError):
    """An idempotency key names a job that has another spec."""


class PermissionDenied(TenderError):
    """The user lacks access."""


class ResourceExhausted(TenderError):
    """A queue is full, or the user is at a quota."""


class Overloaded(ResourceExhausted):
    """The server had too much in flight for longer than the client's patience."""


class FailedPrecondition(TenderError):
    """The call does not apply in this state."""


class OutOfRange(TenderError):
    """A cursor is outside the event log."""


class Unavailable(TenderError):
    """The server was away for longer than the client's patience. The call may have taken effect."""


class Unauthenticated(TenderError):
    """The token is missing, unknown or expired."""


class JobFailed(TenderError):
    """A job ended and did not succeed."""

    def __init__(self, reason: str, job: Job) -> None:
        super().__init__(reason, job)
        self.job = job

    def __str__(self) -> str:
        return str(self.args[0])
