"""Time records in the Universal File Format (data sets 58 and 58b), from vibration analysers."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.formats.delimited.timeline import Axis, find_timing, timed
from coilwatch.files.units import rate_of, seconds_in, tidy_unit
from coilwatch.signals.sources import Channel

log = logging.getLogger(__name__)

MAX_BYTES = 256 << 20
"""pyuff reads a file whole."""
_FUNCTION_SET = 58
_GENERAL, _TIME_RESPONSE, _FREQUENCY = 0, 1, 18
_REAL = (2, 4)
_AXES = {1: "x", 2: "y", 3: "z"}


def read_uff(path: Path, rate_hz: float | None) -> Contents:
    import pyuff

    if (size := path.stat().st_size) > MAX_BYTES:
        raise BadInputError(
            f"{path} has {size >> 20} MB, and a UFF file may have {MAX_BYTES >> 20}. "
            "Export a shorter stretch, or WAV."
        )
    with path.open("rb") as file:
        file.seek(max(0, size - 400))
        ended = file.read().rstrip(b" \r\n\x1a").endswith(b"    -1")
    streams = []
    try:
        uff = pyuff.UFF(str(path))
        for number in np.flatnonzero(np.asarray(uff.get_set_types()) == _FUNCTION_SET):
            with np.errstate(all="ignore"):
                function = uff.read_sets(int(number))
            if _is_time_record(function):
                streams.append(_stream(path, function, rate_hz))
    except Exception as error:
        if type(error) is not Exception:  # the only kind that pyuff raises
            raise
        raise BadInputError(f"{path} has a damaged UFF data set. Export it again.") from error
    if not streams:
        cause = (
            "holds no time record (data set 58)" if ended else "is cut short in its first record"
        )
        raise BadInputError(f"{path} {cause}. Export the waveform again.")
    if not ended:
        log.warning("%s is cut short: its last data set is left out", path)
    return Contents("UFF", tuple(streams))


def _is_time_record(function: dict[str, Any]) -> bool:
    return (
        function["func_type"] in (_GENERAL, _TIME_RESPONSE)
        and function["abscissa_spec_data_type"] != _FREQUENCY
        and function["ord_data_type"] in _REAL
    )


def _stream(path: Path, function: dict[str, Any], rate_hz: float | None) -> Stream:
    names = (function["id1"], function["rsp_ent_name"])
    name = next((name for name in names if name.upper() not in ("", "NONE")), "")
    unit = tidy_unit(function["ordinate_axis_units_lab"])
    channel = Channel(name, unit, axis=_AXES.get(abs(function["rsp_dir"] or 0), ""))
    values, stated = function["data"], function["num_pts"]
    if len(values) < stated:
        log.warning("%s is cut short: %r has %d of %d samples", path, name, len(values), stated)
    # Some writers fill the last line with zeros.
    stream = Stream.of((channel,), None, values[: max(stated, 0)])
    unit_s = seconds_in(function["abscissa_axis_units_lab"]) or 1.0
    if not function["abscissa_spacing"]:
        axis = Axis([function["x"][: stream.length]], unit_s)
        return timed(path, stream, find_timing(path, axis, rate_hz))
    step_s = function["abscissa_inc"] * unit_s
    stated_hz = rate_of(step_s) if step_s > 0 else None
    return replace(stream, rate_hz=stated_hz, start_s=function["abscissa_min"] * unit_s)
