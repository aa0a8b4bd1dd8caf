"""A TDMS channel's rate and gaps, from the timing that each of its segments states."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coilwatch.files.formats.delimited.timeline import MAX_GAP_RATIO
from coilwatch.files.units import rate_of, seconds_in

Statement = tuple[int, dict[str, Any]]
"""The timing properties that hold from a sample on."""

_KEYS = ("wf_increment", "wf_start_time", "wf_start_offset", "wf_xunit_string")
_SECOND = np.timedelta64(1, "s")


@dataclass(frozen=True)
class Stretch:
    """Samples of a channel that have one rate, and no gap far longer than they are."""

    first: int
    length: int
    rate_hz: float | None
    start_s: float | None
    """Unix time."""
    gaps: tuple[tuple[int, float], ...]
    """How many samples are missing before a sample of the stretch."""


def read_statements(stream: Any) -> dict[str, list[Statement]]:
    """Return each channel's statements, by its path. npTDMS itself keeps only the last."""
    from nptdms.reader import TdmsReader

    statements: dict[str, list[Statement]] = {}

    class Recorder(TdmsReader):  # type: ignore[misc]
        def _read_segment_metadata(self, *arguments: Any) -> Any:
            segment, properties = super()._read_segment_metadata(*arguments)
            for path, pairs in (properties or {}).items():
                known = statements.setdefault(path, [(0, {})])
                stated = known[-1][1] | {key: _plain(v) for key, v in pairs if key in _KEYS}
                if stated != known[-1][1]:
                    first = getattr(self.object_metadata.get(path), "num_values", 0)
                    known[len(known) - (known[-1][0] == first) :] = [(first, stated)]
            return segment, properties

    stream.seek(0)
    Recorder(stream).read_metadata()
    return statements


def longest_stretch(statements: list[Statement], length: int) -> Stretch:
    # Properties that are written only after the samples are those of the samples before them.
    stated = [(first, each) for first, each in statements if each]
    runs = [
        (first, *_timing(each)) for first, each in stated if first < length or each is stated[0][1]
    ]
    _, rate_hz, start_s = runs[0] if runs else (0, None, None)
    first = anchor = 0
    anchor_s, stretches = start_s, []
    gaps: list[tuple[int, float]] = []
    for row, new_hz, new_s in runs[1:]:
        missing = 0.0
        if rate_hz and new_s is not None and anchor_s is not None and new_s != anchor_s:
            missing = (new_s - anchor_s) * rate_hz - (row - anchor)
        if new_hz != rate_hz or not abs(missing) <= MAX_GAP_RATIO * length:
            stretches.append(Stretch(first, row - first, rate_hz, start_s, tuple(gaps)))
            first, rate_hz, start_s, gaps = row, new_hz, new_s, []
        elif abs(missing) > 0.75:  # a step back is a break too, and is left as one missing sample
            gaps.append((row - first, max(missing, 1)))
        if new_s != anchor_s or first == row:
            anchor, anchor_s = row, new_s
    stretches.append(Stretch(first, length - first, rate_hz, start_s, tuple(gaps)))
    return max(stretches, key=lambda stretch: stretch.length)


def _plain(value: Any) -> Any:
    return value.as_datetime64() if hasattr(value, "as_datetime64") else value


def _timing(stated: dict[str, Any]) -> tuple[float | None, float | None]:
    """Return a waveform's rate and start."""
    unit_s = seconds_in(str(stated.get("wf_xunit_string", "s"))) or 1.0
    step_s = float(stated.get("wf_increment", 0)) * unit_s
    start_s = None
    if "wf_start_time" in stated or "wf_start_offset" in stated:
        start = stated.get("wf_start_time", np.datetime64(0, "s")) - np.datetime64(0, "s")
        start_s = float(start / _SECOND) + float(stated.get("wf_start_offset", 0)) * unit_s
    # LabVIEW gives a step of 1 to values that have no timing.
    return (rate_of(step_s) if step_s > 0 and step_s != 1 else None), start_s
