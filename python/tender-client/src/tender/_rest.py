"""How requests and errors are written in REST."""

import json
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import quote, urlencode

from . import errors
from ._protojson import encode, json_name
from .message import Message, Request


@dataclass(frozen=True)
class HttpRequest:
    method: str
    target: str
    body: bytes | IO[bytes] | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)


def transcode(request: Request[Message]) -> HttpRequest:
    """Puts each field in the path, the body or the query, as the request's route says."""
    route, fields = request._route, encode(request)

    def fill(variable: re.Match[str]) -> str:
        fields.pop(json_name(variable[1]), None)
        return segment(operator.attrgetter(variable[1])(request), variable[1])

    path = re.sub(r"\{(.+?)\}", fill, route.path)
    body = None
    if route.body == "*":
        body, fields = fields, {}
    elif route.body:
        body = fields.pop(json_name(route.body), {})
    query = urlencode([pair for name, value in fields.items() for pair in _parameters(name, value)])
    return HttpRequest(
        route.method,
        f"{path}?{query}" if query else path,
        None if body is None else json.dumps(body).encode(),
        {} if body is None else {"Content-Type": "application/json"},
    )


def segment(value: object, name: str) -> str:
    # The server unescapes a path before it routes it, so these would make it another call's.
    if not re.fullmatch(r"[^/:]+", str(value)):
        raise errors.InvalidArgument(f"{name}: {value!r} names nothing")
    return quote(str(value))


def _parameters(name: str, value: object) -> list[tuple[str, str]]:
    match value:
        case dict():
            return [pair for key, item in value.items() for pair in _parameters(f"{name}.{key}", item)]
        case list():
            return [pair for item in value for pair in _parameters(name, item)]
    return [(name, value if isinstance(value, str) else json.dumps(value))]


_BY_CODE: Mapping[int, type[errors.TenderError]] = {
    1: errors.Unavailable,  # CANCELLED, which only a server that is stopping can cause
    3: errors.InvalidArgument,
    5: errors.NotFound,
    6: errors.AlreadyExists,
    7: errors.PermissionDenied,
    8: errors.ResourceExhausted,
    9: errors.FailedPrecondition,
    11: errors.OutOfRange,
    14: errors.Unavailable,
    16: errors.Unauthenticated,
}

# For a reply that is a proxy's, or that the server gives before it routes the call.
_BY_HTTP_STATUS: Mapping[int, type[errors.TenderError]] = {
    401: errors.Unauthenticated,
    403: errors.PermissionDenied,
    429: errors.Overloaded,
    502: errors.Unavailable,
    503: errors.Unavailable,
    504: errors.Unavailable,
}


def status_error(status: Mapping[str, Any]) -> errors.TenderError:
    """Reads a google.rpc.Status. An overloaded server gives a RetryInfo, and a full queue does not."""
    kind = _BY_CODE.get(status["code"], errors.TenderError)
    if kind is errors.ResourceExhausted and any("retryDelay" in detail for detail in status.get("details", ())):
        kind = errors.Overloaded
    return kind(status["message"])


def reply_error(http_status: int, body: bytes) -> errors.TenderError:
    try:
        status = json.loads(body)
        return status_error(status.get("error", status))  # A stream's is wrapped.
    except (ValueError, LookupError, AttributeError, TypeError):
        text = body[:300].decode(errors="replace").strip()
        return _BY_HTTP_STATUS.get(http_status, errors.TenderError)(f"HTTP {http_status}: {text}")
