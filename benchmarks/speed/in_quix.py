"""Windowing as one would write it on Quix Streams and scipy, exactly once. It is the peer.

It runs in an environment of its own: python in_quix.py BROKERS PREFIX STATE_FOLDER. It takes only
whole bursts of one window, so it buffers nothing, and it does not look for clipping.
"""

import sys
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from quixstreams import Application, State
from scipy import signal

from coilwatch.generated import coilwatch_pb2 as pb

_POINTS, _CYCLES, _GUARD_POINTS = 2048, 8, 256
_BAND_HZ = 15_000, 70_000
_REMEMBERED = 128
_COMMIT_EVERY_S = 0.25
"""As Coilwatch's. At the default of 5 s, an alarm would wait that long."""


@cache
def _band_pass(rate_hz: float) -> Any:
    return signal.butter(4, _BAND_HZ, "bandpass", fs=rate_hz, output="sos").astype(np.float32)


@cache
def _resampler(rate_hz: float, line_hz: float) -> tuple[int, int, Any]:
    up, down = Fraction(round(_POINTS * line_hz / _CYCLES), round(rate_hz)).as_integer_ratio()
    taps = signal.firwin(20 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 5.0))
    return up, down, taps.astype(np.float32)


def _cut(block: pb.Block, source: pb.Source, line_hz: float) -> pb.Signal:
    counts = np.frombuffer(block.counts.data, "<i2").reshape(-1, len(source.channels))
    if (counts.min(axis=0) == counts.max(axis=0)).any():
        return pb.Signal(kind=block.kind, defect="flat")
    samples = (counts * np.array(block.counts.scales, np.float32)).T
    if block.kind == pb.KIND_ULTRASOUND:
        samples = np.abs(signal.hilbert(signal.sosfilt(_band_pass(source.rate_hz), samples)))
    up, down, taps = _resampler(source.rate_hz, line_hz)
    points = signal.resample_poly(samples, up, down, axis=1, window=taps)
    points = points[:, _GUARD_POINTS : _GUARD_POINTS + _POINTS]
    return pb.Signal(kind=block.kind, points=points.astype("<f4").T.tobytes())


def _windows(value: bytes, state: State[str, list[str]]) -> list[bytes]:
    burst = pb.SampleRecord.FromString(value).burst
    capture, finished = burst.capture, state.get("finished", [])
    if (key := f"{capture.id} {capture.origin_ns}") in finished:
        return []
    state.set("finished", [*finished[1 - _REMEMBERED :], key])
    sources = {source.kind: source for source in capture.sources}
    signals = [_cut(block, sources[block.kind], capture.line_hz) for block in burst.blocks]
    window = pb.Window(capture=capture, recipe="v1:8-cycles:2048-points", signals=signals)
    return [pb.WindowRecord(version=1, window=window).SerializeToString()]


def main(brokers: str, prefix: str, folder: str) -> None:
    app = Application(
        brokers,
        consumer_group=f"{prefix}.quix",
        auto_offset_reset="earliest",
        commit_interval=_COMMIT_EVERY_S,
        processing_guarantee="exactly-once",
        state_dir=folder,
        loglevel="WARNING",
    )
    samples = app.topic(f"{prefix}.samples", value_deserializer="bytes")
    windows = app.topic(f"{prefix}.windows", value_serializer="bytes")
    app.dataframe(samples).apply(_windows, stateful=True, expand=True).to_topic(windows)
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
