"""Bandwidth and storage for one transformer, from the records that the services would write.

Run `python -m benchmarks.sizing`. It prints the table in docs/gateway.md.
"""

from dataclasses import replace

from coilwatch.schema import protobuf, topics
from coilwatch.signals.recording import Recording
from coilwatch.signals.sources import Kind
from coilwatch_gateway.burst_capture import thin
from coilwatch_gateway.forwarding.spool import size_of
from coilwatch_gateway.validation import sample_record
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit

_DAY_S = 86_400
_CAPTURE_S = 10
_ORIGIN_NS = 1_800_000_000 * 10**9
_SPOOL_BYTES = 2e9
_MODES = {"continuous": None, "every 5 s": 5, "every minute": 60, "every hour": 3600}


def table() -> str:
    full = record(make_unit(0), State(), _CAPTURE_S, 0)
    alone = replace(full, tracks={Kind.VIBRATION: full.tracks[Kind.VIBRATION]})
    rows = [
        "| Sources | Capture | To Kafka (kbit/s) | Samples (GB a day) | Kafka holds (GB) "
        "| 2 GB of spool lasts |",
        "|---|---|---|---|---|---|",
    ]
    for name, recording in {"All three": full, "Vibration": alone}.items():
        for mode, every_s in _MODES.items():
            samples, windows = _bytes_per_s(recording, every_s)
            held = samples * _kept_s(topics.SAMPLES) + windows * _kept_s(topics.WINDOWS)
            figures = map(_rounded, (samples * 8 / 1e3, samples * _DAY_S / 1e9, held / 1e9))
            cells = name, mode, *figures, _duration(_SPOOL_BYTES / samples)
            rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _bytes_per_s(recording: Recording, every_s: int | None) -> tuple[float, float]:
    """Return the flow into the samples topic, and into the windows topic."""
    capture = recording.capture("substation-12/T1", _ORIGIN_NS)
    blocks = [block for _, block in recording.blocks(capture)]
    window_bytes = len(protobuf.write_window_record(next(recording.windows(capture))))
    if every_s is None:
        span_s, windows = _CAPTURE_S, capture.windows
    else:
        span_s, windows = every_s, 1
        blocks = [part for block in blocks for part in thin(block, _CAPTURE_S)]
    sample_bytes = sum(size_of(sample_record(block)) for block in blocks)
    return sample_bytes / span_s, windows * window_bytes / span_s


def _kept_s(topic: topics.Topic) -> float:
    return (topic.retention_ms or 0) / 1e3


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _duration(seconds: float) -> str:
    units = {"years": 365 * _DAY_S, "days": _DAY_S, "hours": 3600, "minutes": 60}
    unit = next((name for name, length in units.items() if seconds >= 2 * length), "minutes")
    return f"{_rounded(seconds / units[unit])} {unit}"


if __name__ == "__main__":
    print(table())
