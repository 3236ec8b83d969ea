"""Copies a job's log into the task's."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator

from tender import Client, LogStream, TenderError
from tender.errors import FailedPrecondition, NotFound

_LONGEST_LINE = 64 << 10


def start_copying(client: Client, job_id: str, write: Callable[[str], None]) -> list[threading.Thread]:
    """Follows stdout and stderr of each attempt of the job's first task. The threads end with that task."""
    threads = [
        threading.Thread(target=_copy, args=(client, job_id, stream, write), daemon=True) for stream in (LogStream.STDOUT, LogStream.STDERR)
    ]
    for thread in threads:
        thread.start()
    return threads


def _copy(client: Client, job_id: str, stream: LogStream, write: Callable[[str], None]) -> None:
    for attempt in itertools.count(1):
        try:
            for line in _lines(piece.data for piece in client.log(job_id, attempt=attempt, stream=stream, follow=True)):
                write(f"{stream.name.lower()}: {line.decode(errors='replace')}")
        except NotFound:
            return
        except TenderError as error:
            write(f"The {stream.name.lower()} of attempt {attempt} cannot be read: {error}")
            if not isinstance(error, FailedPrecondition):
                return


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        yield from lines
        if len(rest) > _LONGEST_LINE:
            yield rest
            rest = b""
    if rest:
        yield rest
