"""Blocks, readings, windows and predictions, to and from protobuf. What comes in is checked."""

from collections.abc import Container, Iterable
from dataclasses import asdict
from functools import lru_cache
from typing import Any, TypeVar, cast

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema.verdicts import Prediction
from coilwatch.signals.captures import MAX_NAME_LENGTH, Block, Burst, Capture, Scaling
from coilwatch.signals.quality import Defect
from coilwatch.signals.readings import MAPS, QUANTITIES, UNKNOWN_FIELD, Reading
from coilwatch.signals.recipe import POINTS, RECIPE
from coilwatch.signals.sources import Channel, Kind, Samples, Source, kept_on_source
from coilwatch.signals.windows import PartialSignal, Window

RECORD_VERSION = 1

Sent = Block | Burst | Reading
"""What a request and a record of the samples topic hold."""

_TO_PB = {kind: cast(pb.Kind, pb.Kind.Value(f"KIND_{kind.name}")) for kind in Kind}
_FROM_PB = {int(number): kind for kind, number in _TO_PB.items()}
_DEFECTS = frozenset(Defect)
_KNOWN_SOURCES = 2**14
"""Those of more assets than one replica can serve at a window every 10 s."""
_USUAL_SOURCE_BYTES = 512
_MAX_REASON_LENGTH = 200

_Record = TypeVar("_Record", pb.SampleRecord, pb.WindowRecord, pb.EvidenceRecord)
_Sent = TypeVar("_Sent", pb.PushRequest, pb.SampleRecord)


def write_block(block: Block) -> pb.Block:
    return _fill_block(pb.Block(), block)


def read_block(message: pb.Block) -> Block:
    return _read_block(message, _read_capture(message.capture.SerializeToString()))


def _read_block(message: pb.Block, capture: Capture) -> Block:
    source = capture.source(_read_kind(message.kind))
    place = capture, source.kind, message.first_sample
    if not message.HasField("counts"):
        return Block(*place, _read_samples(message.samples, source))
    if message.samples:
        raise BadInputError("the block has both samples and counts; give one of them")
    counts = message.counts
    data = _read_samples(counts.data, source, "<u2" if counts.is_unsigned else "<i2")
    return Block(*place, data, Scaling(tuple(counts.scales), tuple(counts.offsets)))


def _read_burst(message: pb.Burst) -> Burst:
    capture = _read_capture(message.capture.SerializeToString())
    if any(block.HasField("capture") for block in message.blocks):
        raise BadInputError("a burst gives its capture once; leave it out of the blocks")
    return Burst(tuple(_read_block(block, capture) for block in message.blocks[: len(Kind) + 1]))


def write_window(window: Window) -> pb.Window:
    return fill_window(pb.Window(), window)


def read_window(message: pb.Window, optional: Container[Kind] = ()) -> Window:
    """A valid signal of an `optional` kind may come with no points, and then has none."""
    capture = _read_capture(message.capture.SerializeToString())
    if message.recipe != RECIPE:
        raise BadInputError(f"the window was cut by recipe {message.recipe[:60]!r}, not {RECIPE!r}")
    if message.index >= capture.windows:
        raise BadInputError(f"window {message.index} lies after its capture's end")
    kinds = [_read_kind(signal.kind) for signal in message.signals]
    sources = {source.kind: source for source in capture.sources}
    if len(kinds) != len(sources) or sources.keys() != set(kinds):
        raise BadInputError("the window must have one signal for each source of its capture")
    signals: dict[Kind, Samples] = {}
    defects: dict[Kind, Defect] = {}
    partial: dict[Kind, PartialSignal] = {}
    for kind, signal in zip(kinds, message.signals, strict=True):
        if signal.defect not in _DEFECTS:
            signals[kind] = _read_points(signal, sources[kind], kind in optional)
            continue
        defects[kind] = Defect(signal.defect)
        if signal.channel_defects:
            partial[kind] = _read_partial(signal, sources[kind])
    return Window(capture, message.index, signals, defects, message.recipe, partial)


def _read_points(signal: pb.Signal, source: Source, is_optional: bool = False) -> Samples:
    points = _read_samples(signal.points, source)
    if is_optional and not points.size:
        return points
    points = np.ascontiguousarray(points)
    if points.shape[1] != POINTS or not np.isfinite(points).all():
        raise BadInputError(f"the {source.kind} signal must have {POINTS} finite points a channel")
    return points


def _read_partial(signal: pb.Signal, source: Source) -> PartialSignal:
    named = signal.channel_defects
    if len(named) != len(source.channels) or not _DEFECTS.issuperset(filter(None, named)):
        raise BadInputError(f"the {source.kind} signal must name one defect, or none, a channel")
    defects = tuple(Defect(name) if name else None for name in named)
    return PartialSignal(_read_points(signal, source), defects)


def write_prediction(prediction: Prediction) -> pb.Prediction:
    return pb.Prediction(
        label=prediction.label,
        confidence=prediction.confidence,
        probabilities=prediction.probabilities,
        source_weights={str(kind): share for kind, share in prediction.source_weights.items()},
        awaits_reference=prediction.awaits_reference,
    )


def read_prediction(message: pb.Prediction, model: str, version: str) -> Prediction:
    shares, probabilities = message.source_weights, message.probabilities
    weights = {Kind(kind): shares[kind] for kind in shares}
    said = message.label, message.confidence, probabilities, weights, message.awaits_reference
    return Prediction(model, version, *said)


def write_kinds(kinds: Iterable[Kind]) -> list[pb.Kind]:
    return [_TO_PB[kind] for kind in kinds]


def read_kinds(numbers: Iterable[int]) -> frozenset[Kind]:
    """Pass over those of a later version."""
    return frozenset(_FROM_PB[number] for number in numbers if number in _FROM_PB)


def write_reading(reading: Reading) -> pb.Reading:
    return pb.Reading(**vars(reading))


def read_reading(message: pb.Reading) -> Reading:
    given = {field.name: value for field, value in message.ListFields()}
    for name in given.keys() & MAPS:
        given[name] = dict(sorted(given[name].items()))
    if dropped := given.get("dropped"):
        # It goes into an asset's state, so its size must not be the sender's to choose.
        known = (name for name in (*QUANTITIES, UNKNOWN_FIELD) if name in dropped)
        given["dropped"] = {name: dropped[name][:_MAX_REASON_LENGTH] for name in known}
    return Reading(**{"asset": "", "time_ns": 0, **given})


def write_request(item: Sent) -> pb.PushRequest:
    return _fill_body(pb.PushRequest(), item)


def read_request(message: pb.PushRequest | pb.SampleRecord) -> Sent:
    match message.WhichOneof("body"):
        case "reading":
            return read_reading(message.reading)
        case "block":
            return read_block(message.block)
        case "burst":
            return _read_burst(message.burst)
    raise BadInputError("the request holds neither a block nor a reading, nor a burst")


def write_sample_record(item: Sent) -> bytes:
    return _serialise(_fill_body(pb.SampleRecord(), item))


def read_sample_record(value: bytes) -> Sent:
    return read_request(_parse(pb.SampleRecord, value))


def write_window_record(item: Window | Reading) -> bytes:
    if isinstance(item, Reading):
        return _serialise(pb.WindowRecord(reading=write_reading(item)))
    record = pb.WindowRecord()
    fill_window(record.window, item)
    return _serialise(record)


def read_window_record(value: bytes) -> Window | Reading:
    record = _parse(pb.WindowRecord, value)
    is_reading = record.HasField("reading")
    return read_reading(record.reading) if is_reading else read_window(record.window)


def write_evidence_record(window: Window, incident: str, load_pu: float | None = None) -> bytes:
    record = pb.EvidenceRecord(incident=incident, load_pu=load_pu)
    fill_window(record.window, window)
    return _serialise(record)


def load_of_evidence(value: bytes) -> float | None:
    record = _parse(pb.EvidenceRecord, value)
    return record.load_pu if record.HasField("load_pu") else None


def read_evidence_record(value: bytes) -> tuple[Window, str]:
    record = _parse(pb.EvidenceRecord, value)
    return read_window(record.window), record.incident


def _serialise(record: _Record) -> bytes:
    record.version = RECORD_VERSION
    return record.SerializeToString(deterministic=True)


def _parse(form: type[_Record], value: bytes) -> _Record:
    name = form.DESCRIPTOR.name
    try:
        record = form.FromString(value)
    except DecodeError as error:
        raise BadInputError(f"the record is not a protobuf {name}") from error
    if record.version != RECORD_VERSION:
        raise BadInputError(f"the {name} has version {record.version}, not {RECORD_VERSION}")
    if record.WhichOneof("body") is None:
        raise BadInputError(f"the {name} is empty")
    # Parts of it are cached and passed on, and fields that we do not know could swell those.
    record.DiscardUnknownFields()
    return record


# A message is filled in its place: given to a constructor, it would be copied with its samples.


def _fill_body(message: _Sent, item: Sent) -> _Sent:
    if isinstance(item, Reading):
        message.reading.CopyFrom(write_reading(item))
    elif isinstance(item, Block):
        _fill_block(message.block, item)
    else:
        _fill_capture(message.burst.capture, item.capture)
        for block in item.blocks:
            _fill_samples(message.burst.blocks.add(), block)
    return message


def _fill_block(message: pb.Block, block: Block) -> pb.Block:
    _fill_capture(message.capture, block.capture)
    _fill_samples(message, block)
    return message


def _fill_samples(message: pb.Block, block: Block) -> None:
    message.kind, message.first_sample = _TO_PB[block.kind], block.first_sample
    if block.scaling is None:
        message.samples = _write_samples(block.samples)
        return
    counts = message.counts
    counts.is_unsigned = block.samples.dtype.kind == "u"
    counts.data = _write_samples(block.samples, "<u2" if counts.is_unsigned else "<i2")
    counts.scales.extend(block.scaling.scales)
    counts.offsets.extend(block.scaling.offsets)


def fill_window(message: pb.Window, window: Window, left_out: Container[Kind] = ()) -> pb.Window:
    """Valid signals of the kinds in `left_out` get no points."""
    _fill_capture(message.capture, window.capture)
    message.index, message.recipe = window.index, window.recipe
    for kind, points in window.signals.items():
        written = b"" if kind in left_out else _write_samples(points)
        message.signals.add(kind=_TO_PB[kind], points=written)
    for kind, defect in window.defects.items():
        signal = message.signals.add(kind=_TO_PB[kind], defect=defect)
        if partial := window.partial.get(kind):
            signal.points = _write_samples(partial.points)
            signal.channel_defects.extend(one or "" for one in partial.defects)
    return message


def _fill_capture(message: pb.Capture, capture: Capture) -> None:
    message.MergeFromString(b"".join(map(_write_source, capture.sources)))
    message.asset, message.id = capture.asset, capture.id
    message.origin_ns, message.duration_ns = capture.origin_ns, capture.duration_ns
    message.line_hz, message.backfill = capture.line_hz, capture.backfill


@kept_on_source
def _write_source(source: Source) -> bytes:
    """Return a capture that has only this source. Joined, such messages are merged."""
    message = pb.Capture()
    message.sources.add(
        kind=_TO_PB[source.kind],
        rate_hz=source.rate_hz,
        channels=map(asdict, source.channels),
        heterodyned=source.heterodyned,
        lead_ns=source.lead_ns,
    )
    return message.SerializeToString()


@lru_cache(maxsize=512)
def _read_capture(serialised: bytes) -> Capture:
    """Every block repeats its capture, so each is checked once and then shared."""
    message = pb.Capture.FromString(serialised)
    return Capture(
        message.asset,
        message.id,
        message.origin_ns,
        message.duration_ns,
        message.line_hz,
        tuple(_read_source(source.SerializeToString()) for source in message.sources),
        message.backfill,
    )


def _read_source(serialised: bytes) -> Source:
    """An asset's captures repeat its sources. Few large ones are kept, so memory stays bounded."""
    is_usual = len(serialised) <= _USUAL_SOURCE_BYTES
    return (_usual_source if is_usual else _large_source)(serialised)


def _parse_source(serialised: bytes) -> Source:
    message = pb.Source.FromString(serialised)
    texts = [(c.name, c.unit, c.sensor, c.position, c.axis) for c in message.channels]
    if any(len(text) > MAX_NAME_LENGTH for fields in texts for text in fields):
        raise BadInputError(f"a channel's fields may have at most {MAX_NAME_LENGTH} characters")
    channels = tuple(Channel(*fields) for fields in texts)
    kind = _read_kind(message.kind)
    return Source(kind, message.rate_hz, channels, message.heterodyned, message.lead_ns)


_usual_source = lru_cache(_KNOWN_SOURCES)(_parse_source)
_large_source = lru_cache(_KNOWN_SOURCES // 8)(_parse_source)


def _read_kind(number: int) -> Kind:
    if number not in _FROM_PB:
        raise BadInputError("a kind must be flux, vibration or ultrasound")
    return _FROM_PB[number]


def _write_samples(samples: NDArray[Any], form: str = "<f4") -> bytes:
    if samples.flags.f_contiguous:
        data: object = samples.base
        if isinstance(data, bytes) and samples.nbytes == len(data) and samples.dtype == form:
            return data
        return samples.astype(form, copy=False).T.tobytes()
    # Channel by channel is five times as fast as tobytes(order="F").
    interleaved = np.empty(samples.shape[::-1], form)
    for number, channel in enumerate(samples):
        interleaved[:, number] = channel
    return interleaved.tobytes()


def _read_samples(data: bytes, source: Source, form: str = "<f4") -> NDArray[Any]:
    channels, dtype = len(source.channels), np.dtype(form)
    length, left = divmod(len(data), dtype.itemsize * channels)
    if left:
        raise BadInputError(
            f"{len(data)} bytes are not whole {dtype} samples of {channels} {source.kind} channels"
        )
    return np.ndarray((channels, length), dtype, data, order="F")
