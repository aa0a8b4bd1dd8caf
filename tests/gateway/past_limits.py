"""A request that is just past each stated limit, with words that its refusal must have."""

import time

from coilwatch.generated import coilwatch_pb2 as pb


def block(values=3200, asset="edge", rate_hz=12_800, channels=1, ahead_s=0, duration_s=60):
    source = pb.Source(kind=pb.KIND_VIBRATION, rate_hz=rate_hz, channels=[pb.Channel()] * channels)
    capture = pb.Capture(
        asset=asset,
        id="1",
        origin_ns=time.time_ns() + round(ahead_s * 1e9),
        duration_ns=round(duration_s * 1e9),
        line_hz=50,
        sources=[source],
    )
    return pb.PushRequest(
        block=pb.Block(capture=capture, kind=source.kind, samples=bytes(4 * values))
    )


PAST_A_LIMIT = {
    "block size": (lambda: block(200_001), "1 to 200000 are allowed"),
    "request size": (lambda: block(2**20), "at most 1048576"),
    "rate": (lambda: block(rate_hz=2_000_001), "1000 to 2000000 Hz"),
    "channels": (lambda: block(17, channels=17), "1 to 16 are allowed"),
    "name length": (lambda: block(asset="T" * 129), "1 to 128 printable"),
    "capture length": (lambda: block(duration_s=7 * 86_400 + 1), "to 7 days"),
    "clock ahead": (lambda: block(ahead_s=600), "in the future"),
    "clock unset": (lambda: block(ahead_s=60 - time.time()), "before the year 2000"),
    "no body": (pb.PushRequest, "neither a block nor a reading"),
}
