"""What the generated classes are made of."""

import dataclasses
import enum
from typing import ClassVar, Generic, Self, TypeVar


class OpenEnum(enum.StrEnum):
    """An enum that also takes the values of later releases."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        unknown = str.__new__(cls, str(value))
        unknown._name_ = unknown._value_ = str(value)
        return unknown


@dataclasses.dataclass(frozen=True)
class Message:
    """A message of the API. Change one with `dataclasses.replace`."""

    def __repr__(self) -> str:
        shown = (f"{field.name}={getattr(self, field.name)!r}" for field in set_fields(self) if field.repr)
        return f"{type(self).__name__}({', '.join(shown)})"


def set_fields(message: Message) -> "list[dataclasses.Field[object]]":
    """Lists the fields that differ from their defaults.

    `[]` differs from `()`, so that the server can refuse `inputs=[]`, and not run one task.
    """
    return [
        field
        for field in dataclasses.fields(message)
        if getattr(message, field.name) != (field.default_factory() if callable(field.default_factory) else field.default)
    ]


Reply_co = TypeVar("Reply_co", bound=Message, covariant=True)


@dataclasses.dataclass(frozen=True)
class Route:
    """How REST takes a request."""

    method: str
    path: str
    body: str
    """The field that is the body: `*` for all that the path lacks, and empty for none."""
    reply: type[Message]
    streams: bool


class Request(Message, Generic[Reply_co]):
    """A message that starts a call."""

    _route: ClassVar[Route]
