"""Time records in the Universal File Format (data sets 58 and 58b), from vibration analysers."""

import re
from dataclasses import replace
from math import inf, isclose
from typing import Any

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.formats.delimited.timeline import Axis, find_spacing, timed
from coilwatch.files.input_file import InputFile, encoding_of
from coilwatch.files.options import ReadOptions
from coilwatch.files.units import is_unit, plain, rate_of, seconds_in, tidy_unit
from coilwatch.files.unpacking import LARGEST_IN_MEMORY
from coilwatch.signals.sources import Channel

DataSet = dict[str, Any]

_FUNCTION_SET, _UNITS_SET = 58, 164
_GENERAL, _TIME_RESPONSE, _FREQUENCY = 0, 1, 18
_REAL = (2, 4)
_AXES = {1: "x", 2: "y", 3: "z"}
_MOTIONS = {8: "", 11: "/s", 12: "/s²"}
"""What follows the length in the unit of a displacement, a velocity and an acceleration."""
_PRESSURES = (15, 21)
_LENGTHS_IN_A_METRE = {"m": 1.0, "cm": 100.0, "mm": 1000.0, "in": 1 / 0.0254}
_HEADER = re.compile(rb"    -1 *\r?\n    58[^\n]*\n((?:[^\n]{0,200}\n){11})")


def read_uff(file: InputFile, options: ReadOptions) -> Contents:
    if (size := file.path.stat().st_size) > LARGEST_IN_MEMORY:
        raise BadInputError(
            f"{file} has {size >> 20} MB, and a UFF file may have {LARGEST_IN_MEMORY >> 20}. "
            "Export a shorter stretch, or WAV."
        )
    ended = file.read(max(0, size - 400), 400).rstrip(b" \r\n\x1a").endswith(b"    -1")
    streams, units, labels = [], None, iter(_labels(file))
    for data_set in _data_sets(file):
        if data_set["type"] == _UNITS_SET:
            units = data_set
        elif _is_time_record(function := data_set | next(labels, {})):
            stream = _in_units(file, _stream(file, function, options.rate_hz), function, units)
            streams.append(stream)
    if not streams:
        cause = (
            "holds no time record (data set 58)" if ended else "is cut short in its first record"
        )
        raise BadInputError(f"{file} {cause}. Export the waveform again.")
    if not ended:
        file.note_damage(f"{file} is cut short: its last data set is left out")
    return Contents("UFF", tuple(streams))


def _data_sets(file: InputFile) -> list[DataSet]:
    import pyuff

    try:
        uff = pyuff.UFF(str(file.path))
        wanted = np.flatnonzero(np.isin(uff.get_set_types(), (_FUNCTION_SET, _UNITS_SET)))
        with np.errstate(all="ignore"):
            return [uff.read_sets(int(number)) for number in wanted]
    except Exception as error:
        if type(error) is not Exception:  # the only kind that pyuff raises
            raise
        raise BadInputError(f"{file} has a damaged UFF data set. Export it again.") from error


def _labels(file: InputFile) -> list[DataSet]:
    """Return each function's name and unit, which pyuff takes for UTF-8 and so loses µ and ²."""
    headers = _HEADER.findall(file.path.read_bytes())
    encoding = encoding_of(b"".join(headers))
    records = (header.decode(encoding, "replace").split("\n") for header in headers)
    return [{"id1": r[0].strip(), "ordinate_axis_units_lab": r[8][47:].strip()} for r in records]


def _is_time_record(function: DataSet) -> bool:
    return (
        function["func_type"] in (_GENERAL, _TIME_RESPONSE)
        and function["abscissa_spec_data_type"] != _FREQUENCY
        and function["ord_data_type"] in _REAL
    )


def _stream(file: InputFile, function: DataSet, rate_hz: float | None) -> Stream:
    names = (function["id1"], function["rsp_ent_name"])
    name = next((name for name in names if name.upper() not in ("", "NONE")), "")
    unit = tidy_unit(function["ordinate_axis_units_lab"])
    channel = Channel(name, unit, axis=_AXES.get(abs(function["rsp_dir"] or 0), ""))
    values, stated = function["data"], function["num_pts"]
    if len(values) < stated:
        file.note_damage(f"{file} is cut short: {name!r} has {len(values)} of {stated} samples")
    # Some writers fill the last line with zeros.
    stream = Stream.of((channel,), None, values[: max(stated, 0)])
    unit_s = seconds_in(function["abscissa_axis_units_lab"]) or 1.0
    if not function["abscissa_spacing"]:
        axis = Axis([function["x"][: stream.length]], unit_s)
        return timed(file, stream, find_spacing(file, axis, rate_hz))
    step_s = function["abscissa_inc"] * unit_s
    stated_hz = rate_of(step_s) if step_s > 0 else None
    return replace(stream, rate_hz=stated_hz, start_s=function["abscissa_min"] * unit_s)


def _in_units(file: InputFile, stream: Stream, function: DataSet, units: DataSet | None) -> Stream:
    """Give a record with no unit of its own that of data set 164, whose factors are from SI."""
    (channel,), quantity = stream.channels, function["ordinate_spec_data_type"]
    length, force = (units["length"], units["force"]) if units else (1.0, 1.0)
    if not (1e-9 < length < 1e9 and 0 < force < inf):
        raise BadInputError(f"{file} has damaged units (data set 164). Export it again.")
    if quantity in _MOTIONS and (units or _MOTIONS[quantity] != "/s²"):
        named = [
            n for n, each in _LENGTHS_IN_A_METRE.items() if isclose(each, length, rel_tol=1e-4)
        ]
        unit, factor = (named or ["m"])[0] + _MOTIONS[quantity], 1 if named else 1 / length
    elif quantity in _PRESSURES and units:
        unit, factor = "Pa", length**2 / force
    else:
        return stream
    if not is_unit(channel.unit) or plain(channel.unit) == "eu":
        return replace(stream.times(factor), channels=(replace(channel, unit=unit),))
    if length != 1 and factor == 1 and plain(channel.unit) != plain(unit):
        file.warn(
            f"{file}: {channel.name!r} is read in {channel.unit}, as it is labelled, though data "
            f"set 164 gives {unit}. --scale 1 --unit {unit} says otherwise."
        )
    return stream
