"""JSON records that carry a format version."""

from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from coilwatch.errors import BadInputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
FORM = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)
"""For a slotted dataclass in a `Form`, where every asset has one: it takes a third of the room."""


class Form(BaseModel):
    """A JSON object whose fields' docstrings become the descriptions in its schema."""

    model_config = FORM


class Document(Form):
    version: Literal[1] = 1

    def to_bytes(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))[:80] or "its text"
            raise BadInputError(f"not a valid {cls.__name__}: {where}: {first['msg']}") from error


def utc(unix_ns: int) -> datetime:
    return _EPOCH + _MICROSECOND * (unix_ns // 1000)


def unix_ns(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND * 1000
