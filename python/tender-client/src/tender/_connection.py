"""One exchange over HTTP. Each has its own socket, so threads and forked processes share none."""

import contextlib
import http.client
import json
import ssl
from collections.abc import Iterator
from typing import Any

from . import errors
from ._rest import HttpRequest, reply_error, status_error
from ._settings import Address, Settings

_CONNECT_SECONDS = 5
_BLOCK_BYTES = 256 << 10


class Response:
    """A reply of 2xx, whose body is still to be read."""

    def __init__(self, address: Address, response: http.client.HTTPResponse) -> None:
        self._address, self._response = address, response

    def number(self, metadata: str) -> int:
        return int(self._response.headers["Grpc-Metadata-" + metadata])

    def json(self) -> Any:
        return self._parse(b"".join(self.blocks()))

    def blocks(self) -> Iterator[bytes]:
        with _network(self._address):
            while block := self._response.read1(_BLOCK_BYTES):
                yield block
            if self._response.length:
                raise http.client.IncompleteRead(b"", self._response.length)

    def results(self) -> Iterator[Any]:
        """Yields the messages of a stream."""
        rest = b""
        for block in self.blocks():
            *lines, rest = (rest + block).split(b"\n")
            for chunk in map(self._parse, lines):
                if "error" not in chunk:
                    yield chunk["result"]
                    continue
                error = status_error(chunk["error"])
                # The stream has outlasted its token. The next try shows whether there is a new one.
                raise errors.Unavailable(error) if isinstance(error, errors.Unauthenticated) else error

    def _parse(self, text: bytes) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            raise errors.TenderError(f"the server at {self._address} is not Tender: it answered {text[:100]!r}") from None


@contextlib.contextmanager
def exchange(settings: Settings, address: Address, request: HttpRequest, timeout: float) -> Iterator[Response]:
    """Raises Unavailable if the connection fails, or is silent for `timeout` seconds."""
    connect_timeout = min(timeout, _CONNECT_SECONDS)
    connection = (
        http.client.HTTPSConnection(address.host, address.port, timeout=connect_timeout, context=settings.tls)
        if settings.tls
        else http.client.HTTPConnection(address.host, address.port, timeout=connect_timeout)
    )
    token = settings.token.current()
    with contextlib.ExitStack() as resources:
        resources.callback(connection.close)
        with _network(address):
            connection.connect()
            connection.sock.settimeout(timeout)
            # A server that refuses a long body stops reading it, and its reply says why.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                authorization = {"Authorization": "Bearer " + token} if token else {}
                connection.request(request.method, request.target, request.body, {**request.headers, **authorization})
            response = resources.enter_context(connection.getresponse())
            if response.status >= 300:
                raise reply_error(response.status, response.read())
        yield Response(address, response)


class Disconnected(errors.Unavailable):
    """The network failed, as against a server that says that it is unavailable."""


@contextlib.contextmanager
def _network(address: Address) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise Disconnected(f"check TENDER_TLS_CA and the certificate of {address}: {error.verify_message}") from None
    except ConnectionRefusedError:
        raise Disconnected(f"no Tender server answers at {address}: start `tender dev`, or name another in TENDER_SERVER") from None
    except (OSError, http.client.HTTPException) as error:
        raise Disconnected(f"the server at {address} is unavailable: {type(error).__name__}: {error}") from None
