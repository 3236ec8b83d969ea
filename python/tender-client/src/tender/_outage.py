"""Repeats an exchange while the server is away or overloaded."""

import contextlib
import math
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass

from . import errors
from ._connection import Disconnected, Response, exchange
from ._rest import HttpRequest
from ._settings import Settings

# A server that has never answered is probably not there.
_FIRST_PATIENCE = 2.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
# The server gives a call a minute. A stream that is quiet for this long is resumed, in case its server has vanished.
_SILENCE = 75.0


@dataclass
class Server:
    """What a client's calls share."""

    settings: Settings
    patience: float
    answered: bool = False
    replica: int = 0


class Outage:
    """Times how long one call has gone without progress. It is used as:

    while True:
        with outage.ridden_out(), outage.send(request) as response:
            return response.json()
    """

    def __init__(self, server: Server, deadline: float = math.inf) -> None:
        self._server, self._deadline = server, deadline
        self._since: float | None = None
        self._failures = 0

    def over(self) -> None:
        self._since, self._failures = None, 0

    @contextlib.contextmanager
    def send(self, request: HttpRequest) -> Iterator[Response]:
        server, replica = self._server, self._server.replica
        timeout = min(_SILENCE, max(self._deadline - time.monotonic(), 1))
        try:
            with exchange(server.settings, server.settings.replicas[replica], request, timeout) as response:
                server.answered = True
                yield response
        except errors.TenderError as error:
            server.answered |= not isinstance(error, Disconnected)
            if isinstance(error, errors.Unavailable):
                server.replica = (replica + 1) % len(server.settings.replicas)
            raise

    @contextlib.contextmanager
    def ridden_out(self) -> Iterator[None]:
        """Swallows an error that is worth another try, and pauses before that."""
        try:
            yield
        except (errors.Unavailable, errors.Overloaded) as error:
            now = time.monotonic()
            if now >= self._deadline:
                raise TimeoutError from error
            self._since = now if self._since is None else self._since
            self._failures += 1
            patience = self._server.patience if self._server.answered else min(self._server.patience, _FIRST_PATIENCE)
            if now - self._since >= patience and self._failures >= len(self._server.settings.replicas):
                raise (errors.Unavailable(*error.args) if isinstance(error, Disconnected) else error) from None
            time.sleep(min(_FIRST_PAUSE * self._failures**2, _LONGEST_PAUSE) * random.uniform(0.5, 1))
