"""Messages to and from protobuf's JSON."""

import base64
import functools
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from .message import Message, set_fields

M = TypeVar("M", bound=Message)


def json_name(field: str) -> str:
    first, *rest = field.split("_")
    return first + "".join(word.capitalize() for word in rest)


def encode(message: Message) -> dict[str, Any]:
    return {json_name(field.name): _encode(getattr(message, field.name), field.name) for field in set_fields(message)}


def _encode(value: object, field: str) -> object:
    match value:
        case str() | int() | float():
            return value
        case Message():
            return encode(value)
        case bytes():
            return base64.b64encode(value).decode()
        case timedelta():
            return f"{value.total_seconds():.6f}s"
        case datetime() if value.tzinfo is None:
            raise ValueError(f"{field} needs a time zone")
        case datetime():
            return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
        case Mapping():
            return {key: _encode(item, field) for key, item in value.items()}
        case Iterable():
            return [_encode(item, field) for item in value]
    raise TypeError(f"{field} cannot hold a {type(value).__name__}")


def decode(kind: type[M], data: Mapping[str, Any]) -> M:
    """Passes over the fields of later releases."""
    fields = _fields(typing.cast(type, kind))
    return kind(**{name: _decode(hint, data[key]) for name, key, hint in fields if data.get(key) not in (None, [])})


@functools.cache
def _fields(kind: type) -> list[tuple[str, str, Any]]:
    return [(name, json_name(name), hint) for name, hint in typing.get_type_hints(kind).items() if not name.startswith("_")]


def _decode(hint: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return _decode(arguments[0], value)
    if origin is Sequence:
        return [_decode(arguments[0], item) for item in value]
    if origin is Mapping:
        return {arguments[0](key): _decode(arguments[1], item) for key, item in value.items()}
    if issubclass(hint, Message):
        return decode(hint, value)
    if hint is bytes:
        return base64.b64decode(value)
    if hint is timedelta:
        return timedelta(seconds=float(value.removesuffix("s")))
    if hint is datetime:
        return datetime.fromisoformat(value)
    return hint(value)
