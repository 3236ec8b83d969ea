"""The client."""

import hashlib
import itertools
import math
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from urllib.parse import quote

from . import _archive, _download, _failure, api
from ._connection import Response
from ._outage import Outage, Server
from ._protojson import decode
from ._rest import HttpRequest, segment, transcode
from ._settings import StrPath, Token, resolve
from .errors import JobFailed, NotFound
from .message import Message, Request

_Fields = ParamSpec("_Fields")
_Request = TypeVar("_Request")
_Result = TypeVar("_Result")
_Reply = TypeVar("_Reply", bound=Message)

# The most that a ReadLogRequest's `preceding` may have.
_LOG_OVERLAP = 256


def _takes_fields_of(
    request: Callable[_Fields, _Request],
) -> Callable[[Callable[["Client", _Request], _Result]], Callable[Concatenate["Client", _Fields], _Result]]:
    """Gives a method a request's fields as its parameters, so that the two cannot drift apart."""

    def decorate(method: Callable[["Client", _Request], _Result]) -> Callable[Concatenate["Client", _Fields], _Result]:
        def with_fields(client: "Client", /, *args: _Fields.args, **kwargs: _Fields.kwargs) -> _Result:
            return method(client, request(*args, **kwargs))

        with_fields.__name__, with_fields.__doc__ = method.__name__, method.__doc__
        return with_fields

    return decorate


class Client:
    """Calls a job-queue. Threads may share it, and it needs no closing.

    It repeats calls and resumes streams while the server restarts or is overloaded, and never submits or
    retries a job twice by doing so.

    Args:
        server: HOST:PORT or https://HOST:PORT, or several with commas. Default: $TENDER_SERVER, or 127.0.0.1:7070.
        token: Default: $TENDER_TOKEN.
        token_file: In place of `token`. It is read for each call.
        tls_ca: A PEM file: use TLS, and trust these certificates. Default: $TENDER_TLS_CA.
        plaintext_token: Send the token without TLS even beyond loopback. Default: $TENDER_PLAINTEXT_TOKEN.
        patience: For how many seconds a server that has answered before may be away. Any other gets two.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        token_file: StrPath | None = None,
        tls_ca: StrPath | None = None,
        plaintext_token: bool = False,
        patience: float = 120,
    ) -> None:
        self._server = Server(resolve(server, Token(token, token_file), tls_ca, plaintext_token), patience)

    def call(self, request: Request[_Reply]) -> _Reply:
        """Makes any call of `tender.api` that is not a stream."""
        return self._call(request, math.inf)

    def submit(self, spec: api.JobSpec) -> api.Job:
        """Stores a job. Its `files` are relative to the working directory."""
        return self.call(api.SubmitJobRequest(spec=self._with_files_uploaded(spec)))

    def submit_all(self, specs: Iterable[api.JobSpec]) -> list[api.Job]:
        """Stores jobs, all or none. Those that name each other in `after` are a workflow."""
        return list(self.call(api.BatchSubmitJobsRequest(specs=[self._with_files_uploaded(spec) for spec in specs])).jobs)

    def get(self, id: str) -> api.Job:
        """Reads a job."""
        return self.call(api.GetJobRequest(id))

    def wait(self, id: str, *, timeout: float | None = None, check: bool = True) -> api.Job:
        """Returns a job once it has ended.

        Raises:
            JobFailed: With `check`, if it did not succeed.
            TimeoutError: After `timeout` seconds. The job goes on.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        try:
            reads = (self._call(api.GetJobRequest(id), deadline) for _ in self._ends(id, deadline))
            job = next(job for job in reads if job.ended_at)
        except TimeoutError:
            raise TimeoutError(f"job {id} was not seen to end within {timeout} s") from None
        if check and job.state != api.JobState.SUCCEEDED:
            failed = next(self.tasks(id, state=api.TaskState.FAILED, page_size=1), None) if job.counts.failed else None
            raise JobFailed(_failure.describe(job, failed), job)
        return job

    @_takes_fields_of(api.KillJobRequest)
    def kill(self, request: api.KillJobRequest) -> api.Job:
        """Stops a job, and does not wait for its end. It takes the fields of `api.KillJobRequest`."""
        return self.call(request)

    @_takes_fields_of(api.RetryJobRequest)
    def retry(self, request: api.RetryJobRequest) -> api.Job:
        """Runs a job's failed tasks again. It takes the fields of `api.RetryJobRequest`."""
        return self.call(request)

    @_takes_fields_of(api.ListJobsRequest)
    def jobs(self, request: api.ListJobsRequest) -> Iterator[api.Job]:
        """Yields the jobs of every page, newest first. It takes the fields of `api.ListJobsRequest`."""
        return (job for page in self._pages(request) for job in page.jobs)

    @_takes_fields_of(api.ListTasksRequest)
    def tasks(self, request: api.ListTasksRequest) -> Iterator[api.Task]:
        """Yields the tasks of every page. It takes the fields of `api.ListTasksRequest`."""
        return (task for page in self._pages(request) for task in page.tasks)

    @_takes_fields_of(api.ListOutputsRequest)
    def outputs(self, request: api.ListOutputsRequest) -> Iterator[api.Output]:
        """Yields the outputs of every page. It takes the fields of `api.ListOutputsRequest`."""
        return (output for page in self._pages(request) for output in page.outputs)

    @_takes_fields_of(api.WatchEventsRequest)
    def events(self, request: api.WatchEventsRequest) -> Iterator[api.Event]:
        """Yields each event once and in order. It takes the fields of `api.WatchEventsRequest`."""
        outage, rest = Outage(self._server), replace(request, bookmarks=True)
        while True:
            with outage.ridden_out(), outage.send(transcode(rest)) as response:
                outage.over()
                rest = replace(rest, after=response.number("tender-after"), new_only=False)
                for event in _results(api.Event, response):
                    rest = replace(rest, after=event.cursor)
                    if request.bookmarks or event.type != api.EventType.BOOKMARK:
                        yield event
                return

    @_takes_fields_of(api.ReadLogRequest)
    def log(self, request: api.ReadLogRequest) -> Iterator[api.ReadLogResponse]:
        """Yields each piece of one attempt's log once. It takes the fields of `api.ReadLogRequest`."""
        outage = Outage(self._server)
        for tries in itertools.count():
            if tries and request.follow:
                # Over REST a quiet log has not even a header, so another call shows that the server is back.
                self.get(request.id)
                outage.over()
            with outage.ridden_out(), outage.send(transcode(request)) as response:
                for piece in _results(api.ReadLogResponse, response):
                    outage.over()
                    request = replace(_after(piece, request), attempt=response.number("tender-attempt"))
                    yield piece
                    if piece.tail_only:  # That is all, and no place to resume from.
                        return
                return

    def read_output(self, id: str, path: str, *, index: int = 0) -> Iterator[bytes]:
        """Yields one output of a task, in blocks."""
        outage, offset = Outage(self._server), 0
        target = f"/v1/jobs/{segment(id, 'id')}/tasks/{index}/outputs/{quote(path)}"
        while True:
            rest = HttpRequest("GET", target, headers={"Range": f"bytes={offset}-"} if offset else {})
            with outage.ridden_out(), outage.send(rest) as response:
                for block in response.blocks():
                    outage.over()
                    offset += len(block)
                    yield block
                return

    def download(self, id: str, directory: StrPath, *, index: int | None = None) -> list[Path]:
        """Saves a job's outputs, or one task's, as DIRECTORY/INDEX/PATH. No path or link there leads it outside."""
        return [
            _download.save(output, self.read_output(id, output.path, index=output.index), Path(directory))
            for output in self.outputs(id, index=index)
        ]

    def upload(self, *paths: StrPath) -> api.Upload:
        """Stores files and directories for a spec's `uploads`, unless the server has them already."""
        with tempfile.TemporaryFile() as packed:
            _archive.pack(paths, packed)
            headers = {"Content-Length": str(packed.tell()), "Content-Type": "application/gzip"}
            packed.seek(0)
            try:
                return self.call(api.GetUploadRequest(hashlib.file_digest(packed, "sha256").hexdigest()))
            except NotFound:
                outage = Outage(self._server)
            while True:
                packed.seek(0)
                with outage.ridden_out(), outage.send(HttpRequest("POST", "/v1/uploads", packed, headers)) as response:
                    return decode(api.Upload, response.json())

    def _call(self, request: Request[_Reply], deadline: float) -> _Reply:
        if request._route.streams:
            raise TypeError(f"{type(request).__name__} starts a stream, which `call` cannot read")
        if getattr(request, "request_id", None) == "":
            request = replace(cast(Any, request), request_id=secrets.token_hex(16))
        outage = Outage(self._server, deadline)
        while True:
            with outage.ridden_out(), outage.send(transcode(request)) as response:
                return cast(_Reply, decode(request._route.reply, response.json()))

    def _pages(self, request: Request[_Reply]) -> Iterator[_Reply]:
        while True:
            page = self.call(request)
            yield page
            if not (token := cast(Any, page).next_page_token):
                return
            request = replace(cast(Any, request), page_token=token)

    def _ends(self, id: str, deadline: float) -> Iterator[None]:
        """Yields whenever a job may have ended: at once, after each watch has begun, and at each end that one sees."""
        yield
        outage, watch = Outage(self._server, deadline), api.WatchEventsRequest(job_id=id, new_only=True, type=[api.EventType.JOB_ENDED])
        while True:
            with outage.ridden_out(), outage.send(transcode(watch)) as response:
                outage.over()
                yield
                for _ in response.results():
                    yield

    def _with_files_uploaded(self, spec: api.JobSpec) -> api.JobSpec:
        if isinstance(spec.files, str | os.PathLike):
            raise TypeError("files must be a list of paths")
        return replace(spec, files=(), uploads=[*spec.uploads, self.upload(*spec.files).id]) if spec.files else spec


def _results(kind: type[_Reply], response: Response) -> Iterator[_Reply]:
    return (decode(kind, result) for result in response.results())


def _after(piece: api.ReadLogResponse, request: api.ReadLogRequest) -> api.ReadLogRequest:
    """Asks for what follows a piece of a log."""
    adjoins = piece.offset == request.offset and not piece.after_gap
    read = (request.preceding if adjoins else b"") + piece.data
    return replace(request, offset=piece.offset + len(piece.data), preceding=read[-_LOG_OVERLAP:], last_bytes=0)
