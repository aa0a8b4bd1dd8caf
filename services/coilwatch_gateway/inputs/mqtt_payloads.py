"""What an MQTT message may hold: a protobuf request, or a burst or a reading in JSON."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from hashlib import blake2b
from math import nan
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from google.protobuf.message import DecodeError
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from coilwatch.errors import BadInputError
from coilwatch.files.contents import as_samples
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.schema.documents import utc
from coilwatch.signals.captures import MAX_NAME_LENGTH, check_name
from coilwatch.signals.readings import FLAGS, MAPS, QUANTITIES, UNKNOWN_FIELD, Reading
from coilwatch.signals.recipe import check_line_hz
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import MAX_CHANNELS, Channel, Kind, Source
from coilwatch_gateway.validation import Item, unpack

MAX_PAYLOAD_BYTES = 4 * 2**20
MAX_READING_BYTES = 2**16

_NUMBER, _FLAG = TypeAdapter(float), TypeAdapter(bool)
_Text = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class _JsonChannel(BaseModel, extra="forbid"):
    name: _Text = ""
    unit: _Text = ""
    sensor: _Text = ""
    position: _Text = ""
    axis: _Text = ""
    samples: list[float | None] = Field(min_length=1, fail_fast=True)


class _JsonSource(BaseModel, extra="forbid"):
    kind: Kind
    rate_hz: float
    heterodyned: bool = False
    channels: list[_JsonChannel] = Field(min_length=1, max_length=MAX_CHANNELS, fail_fast=True)


class _Message(BaseModel, extra="forbid"):
    version: Literal[1] = 1
    time: AwareDatetime
    """Required: a message may wait for hours at the broker, and may come twice."""
    backfill: bool = False


class _Burst(_Message):
    line_hz: float
    sources: list[_JsonSource] = Field(min_length=1, max_length=len(Kind), fail_fast=True)


class _Reading(_Message, extra="allow"):
    """Its quantities are read one by one, so that a bad one spoils only itself."""


_Form = TypeVar("_Form", bound=_Message)


def read_payload(asset: str, form: str, payload: bytes) -> list[Item]:
    """Return what a message holds. The asset and the form are the last two levels of its topic."""
    check_name("the asset name", asset)
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise BadInputError(
            f"the message has over {MAX_PAYLOAD_BYTES} bytes; send a shorter burst, or blocks"
        )
    return FORMS[form](asset, payload)


def _read_push(asset: str, payload: bytes) -> list[Item]:
    try:
        item = unpack(PushRequest.FromString(payload))
    except DecodeError as error:
        raise BadInputError(
            "the message is not a protobuf PushRequest; JSON goes to burst or reading"
        ) from error
    # A broker's access list sees only the topic.
    if item.asset != asset:
        raise BadInputError(f"the message is about asset {item.asset!r}, but its topic is not")
    return [item]


def _read_reading(asset: str, payload: bytes) -> list[Item]:
    if len(payload) > MAX_READING_BYTES:
        raise BadInputError(f"a reading may have {MAX_READING_BYTES} bytes; samples go to burst")
    given = _parse(_Reading, "reading", payload)
    values: dict[str, Any] = {}
    dropped: dict[str, str] = {}
    for name, value in (given.model_extra or {}).items():
        if name not in QUANTITIES:
            fields = ", ".join((*_Reading.model_fields, *QUANTITIES))
            dropped[UNKNOWN_FIELD] = f"{name[:40]!r} is no field; the fields are {fields}"
            # History that passed for live data would raise alarms.
            if get_close_matches(name[:40].lower(), ["backfill"], cutoff=0.75):
                raise BadInputError(dropped[UNKNOWN_FIELD])
        elif name in MAPS and isinstance(value, dict):
            values[name] = {place: _number(entry) for place, entry in value.items()}
        elif name == "ambient_c":
            values[name] = _number(value)
        elif name in MAPS and value is not None:
            dropped[name] = f'{name} must give each value by its place, such as {{"A": 81.5}}'
        elif value is not None:
            try:
                values[name] = (_FLAG if name in FLAGS else _NUMBER).validate_python(value)
            except ValidationError as error:
                dropped[name] = f"{name}: {error.errors()[0]['msg']}"
    return [
        Reading(asset, _unix_ns(given.time), backfill=given.backfill, dropped=dropped, **values)
    ]


def _number(value: object) -> float:
    """Relays give null or a word such as "Err" for a broken probe."""
    try:
        return _NUMBER.validate_python(value)
    except ValidationError:
        return nan


def _read_burst(asset: str, payload: bytes) -> list[Item]:
    burst = _parse(_Burst, "burst", payload)
    check_line_hz(burst.line_hz)
    tracks = {source.kind: _track(source) for source in burst.sources}
    if len(tracks) < len(burst.sources):
        raise BadInputError("the burst has two sources of one kind; join their channels")
    recording = Recording("the burst", burst.line_hz, tracks)
    plain = recording.capture(asset, _unix_ns(burst.time), burst.backfill)
    # Two bursts may bear one time: from two devices, or from one whose clock has stopped.
    capture = replace(plain, id=blake2b(payload, digest_size=8).hexdigest())
    return [block for _, block in recording.blocks(capture, block_s=1.0)]


def _track(given: _JsonSource) -> Track:
    if len({len(channel.samples) for channel in given.channels}) > 1:
        raise BadInputError(f"the {given.kind} channels differ in length; mark a gap with null")
    channels = tuple(Channel(**c.model_dump(exclude={"samples"})) for c in given.channels)
    samples = as_samples(np.array([channel.samples for channel in given.channels], float))
    return Track.of(Source(given.kind, given.rate_hz, channels, given.heterodyned), samples)


def _parse(form: type[_Form], what: str, payload: bytes) -> _Form:
    try:
        return form.model_validate_json(payload)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        where = ".".join(map(str, first["loc"]))[:80] or "its text"
        is_stray = first["type"] == "extra_forbidden" and len(first["loc"]) == 1
        cause = f"the fields are {', '.join(form.model_fields)}" if is_stray else first["msg"]
        raise BadInputError(f"not a valid {what}: {where}: {cause}") from error


def _unix_ns(time: datetime) -> int:
    return (time - utc(0)) // timedelta(microseconds=1) * 1000


FORMS: dict[str, Callable[[str, bytes], list[Item]]] = {
    "push": _read_push,
    "burst": _read_burst,
    "reading": _read_reading,
}
