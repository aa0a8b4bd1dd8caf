"""Checks a request's size and time, and makes its record or its dead letter."""

from dataclasses import replace

from coilwatch.errors import BadInputError
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.schema import protobuf, topics
from coilwatch.schema.records import Output, Record, dead_letter
from coilwatch.signals.captures import MAX_BLOCK_VALUES, check_clock
from coilwatch.signals.readings import Reading

Item = protobuf.Sent

MAX_REQUEST_BYTES = 2**20

_YEAR_2000_NS = 946_684_800 * 10**9


def unpack(request: PushRequest) -> Item:
    if (size := request.ByteSize()) > MAX_REQUEST_BYTES:
        raise BadInputError(
            f"the request has {size} bytes, and at most {MAX_REQUEST_BYTES} are allowed; "
            f"send blocks of at most {MAX_BLOCK_VALUES} values"
        )
    # Captures are cached by their bytes, which fields that we do not know could swell.
    request.DiscardUnknownFields()
    return protobuf.read_request(request)


def check_time(time_ns: int, now_ns: int) -> None:
    check_clock(time_ns, now_ns)
    if time_ns < _YEAR_2000_NS:
        raise BadInputError(
            "the data is dated before the year 2000; set the sender's clock, and check the "
            "time's unit"
        )


def with_credible_time(reading: Reading, now_ns: int) -> tuple[Reading, str]:
    """Give a live reading the time of its arrival if its own cannot be right, and say so.

    A wrong clock must not hide a hot winding. History keeps its time, and so do blocks, since
    all of a capture's must agree.
    """
    try:
        check_time(reading.time_ns, now_ns)
    except BadInputError as error:
        if not reading.backfill:
            return replace(reading, time_ns=now_ns), f"it is dated on arrival, because {error}"
    return reading, ""


def asset_of(request: PushRequest) -> str:
    """Return the asset that a request names, before anything about it is checked."""
    return request.burst.capture.asset or request.block.capture.asset or request.reading.asset


def sample_record(item: Item) -> Output:
    return Output(topics.SAMPLES, item.asset.encode(), protobuf.write_sample_record(item))


def set_aside(asset: str, payload: bytes, reason: str, now_ns: int) -> Output:
    record = Record(topics.SAMPLES, -1, -1, now_ns, asset.encode(), payload)
    return dead_letter("gateway", record, reason)
