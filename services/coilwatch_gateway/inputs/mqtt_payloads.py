"""What an MQTT message may hold: a protobuf request, or a burst or a reading in JSON."""

from collections.abc import Callable
from dataclasses import astuple, replace
from datetime import datetime, timedelta
from typing import Annotated, Literal, TypeVar

import numpy as np
from google.protobuf.message import DecodeError
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from coilwatch.errors import BadInputError
from coilwatch.files.contents import as_samples
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.schema.documents import utc
from coilwatch.signals.captures import MAX_NAME_LENGTH, check_name, stable_id
from coilwatch.signals.readings import MAX_TEMPERATURES, Reading
from coilwatch.signals.recipe import check_line_hz
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import MAX_CHANNELS, Channel, Kind, Source
from coilwatch_gateway.validation import Item, unpack

MAX_PAYLOAD_BYTES = 4 * 2**20

_Text = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class _Channel(BaseModel, extra="forbid"):
    name: _Text = ""
    unit: _Text = ""
    sensor: _Text = ""
    position: _Text = ""
    axis: _Text = ""
    samples: list[float | None] = Field(min_length=1, fail_fast=True)


class _Source(BaseModel, extra="forbid"):
    kind: Kind
    rate_hz: float
    heterodyned: bool = False
    channels: list[_Channel] = Field(min_length=1, max_length=MAX_CHANNELS, fail_fast=True)


class _Message(BaseModel, extra="forbid"):
    version: Literal[1] = 1
    time: AwareDatetime
    """Required: a message may wait for hours at the broker, and may come twice."""
    backfill: bool = False


class _Burst(_Message):
    line_hz: float
    sources: list[_Source] = Field(min_length=1, max_length=len(Kind), fail_fast=True)


class _Reading(_Message):
    load_pu: float | None = None
    voltage_pu: float | None = None
    temperatures_c: dict[str, float] = Field(default_factory=dict, max_length=MAX_TEMPERATURES)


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
    given = _parse(_Reading, "reading", payload)
    values = given.load_pu, given.voltage_pu, given.temperatures_c
    return [Reading(asset, _unix_ns(given.time), *values, given.backfill)]


def _read_burst(asset: str, payload: bytes) -> list[Item]:
    burst = _parse(_Burst, "burst", payload)
    check_line_hz(burst.line_hz)
    tracks = {source.kind: _track(source) for source in burst.sources}
    if len(tracks) < len(burst.sources):
        raise BadInputError("the burst has two sources of one kind; join their channels")
    recording = Recording("the burst", burst.line_hz, tracks)
    plain = recording.capture(asset, _unix_ns(burst.time), burst.backfill)
    # Two of an asset's devices may start a burst at the same instant.
    name = stable_id(*map(astuple, plain.sources))
    capture = replace(plain, id=name)
    return [block for _, block in recording.blocks(capture, block_s=1.0)]


def _track(given: _Source) -> Track:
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
