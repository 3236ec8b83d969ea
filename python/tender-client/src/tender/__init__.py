"""A client for Tender, the job queue and scheduler for Apache Mesos.

The commonest messages are here, and all of them are in `tender.api`.
"""

from . import api, errors
from .api import (
    Container,
    Dependency,
    Event,
    EventType,
    Job,
    JobSpec,
    JobState,
    LogStream,
    Resources,
    RetryPolicy,
    Secret,
    TaskState,
)
from .client import Client
from .errors import JobFailed, TenderError

__all__ = [
    "Client",
    "Container",
    "Dependency",
    "Event",
    "EventType",
    "Job",
    "JobFailed",
    "JobSpec",
    "JobState",
    "LogStream",
    "Resources",
    "RetryPolicy",
    "Secret",
    "TaskState",
    "TenderError",
    "api",
    "errors",
]
