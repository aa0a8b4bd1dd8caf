"""Decides what becomes of a request: a record of the samples topic, or a dead letter."""

from coilwatch import topics, wire
from coilwatch.captures import check_clock
from coilwatch.errors import BadInputError
from coilwatch.generated.coilwatch_pb2 import PushRequest
from coilwatch.records import Output, Record, dead_letter


def admit(request: PushRequest, now_ns: int) -> tuple[Output, str]:
    """Return what to publish, and why the request is refused, if it is."""
    try:
        item = wire.read_request(request)
        check_clock(item.time_ns, now_ns)
    except BadInputError as error:
        key = (request.block.capture.asset or request.reading.asset).encode()
        record = Record(topics.SAMPLES, -1, -1, now_ns, key, request.SerializeToString())
        return dead_letter("gateway", record, str(error)), str(error)
    return Output(topics.SAMPLES, item.asset.encode(), wire.write_sample_record(item)), ""
