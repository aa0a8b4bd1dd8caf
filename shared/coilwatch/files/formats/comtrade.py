"""COMTRADE, as relays and fault recorders write it.

The comtrade library parses the configuration. The data is read here, because the library loads a
record whole, trusts the header's count of samples, and fills a short file with zeros.
"""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream, as_samples
from coilwatch.files.formats.delimited.rows import Table, to_lines
from coilwatch.files.formats.delimited.table_layout import TableLayout
from coilwatch.files.formats.delimited.timeline import Axis, find_timing, timed
from coilwatch.files.formats.paging import Page, in_pages
from coilwatch.files.units import tidy_unit
from coilwatch.signals.sources import Channel, Samples

log = logging.getLogger(__name__)

Records = tuple[int, Callable[[int, int], Page]]
"""How many there are, and a reader of their numbers, times and analog values, as rows of a page."""

_LARGEST_HEADER = 4 << 20
_BINARY = {"BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}
_MISSING = {"ASCII": 99_999, "BINARY": -(2**15), "BINARY32": -(2**31), "FLOAT32": np.nan}
_NO_TIME = 2**32 - 1
_SECTION = re.compile(rb"--- *file type: *([a-z]{3})[^\r\n]{0,80}?--- *\r*\n", re.IGNORECASE)
_DATE = re.compile(r"\s*\d+[/.-]\d+[/.-]\d+\s*,\s*\d+:\d+:\d+(?:\.(\d*))?\s*")


def companion(path: Path, suffix: str) -> Path | None:
    names = (path.with_suffix(spelling) for spelling in (suffix, suffix.upper()))
    return next((name for name in names if name.is_file()), None)


def read_comtrade(path: Path, rate_hz: float | None) -> Contents:
    header, data_path, start = _locate(path)
    cfg = _configuration(path, header)
    form = cfg.ft.upper()
    if form == "ASCII":
        count, read = _ascii_records(data_path, start, cfg)
    else:
        count, read = _binary_records(data_path, start, cfg)
    stated_hz, first, length = _stretch(path, cfg, count)
    analog = cfg.analog_channels
    gains, offsets = np.array([[[each.a], [each.b]] for each in analog]).swapaxes(0, 1)

    def read_values(start: int, end: int) -> Samples:
        raw = read(first + start, first + end)[2:]
        with np.errstate(all="ignore"):
            return as_samples(np.where(raw == _MISSING[form], np.nan, raw * gains + offsets))

    channels = tuple(Channel(each.name, tidy_unit(each.uu), position=each.ph) for each in analog)
    stream = Stream(channels, stated_hz or None, length, read_values)
    # With a stated rate the times are optional, and it is the sample numbers that show a gap.
    column, unit_s = (0, None) if stated_hz else (1, cfg.time_base * cfg.timemult)
    axis = Axis((page[column] for page in in_pages(read, first, first + length)), unit_s)
    stream = timed(path, stream, find_timing(path, axis, rate_hz))
    return Contents("COMTRADE", (stream,), cfg.frequency or None)


def _locate(path: Path) -> tuple[bytes, Path, int]:
    """Return the configuration, the file that has the data, and the byte at which that starts."""
    with path.open("rb") as file:
        head = file.read(_LARGEST_HEADER)
    if path.suffix.lower() != ".cff":
        if not (data_path := companion(path, ".dat")):
            raise BadInputError(f"{path} needs its data beside it, in {path.stem}.dat")
        return head, data_path, 0
    marks = {mark[1].upper(): mark for mark in reversed(list(_SECTION.finditer(head)))}
    if b"CFG" not in marks or b"DAT" not in marks:
        raise BadInputError(f"{path} lacks the CFG or the DAT section of a COMTRADE file")
    return _SECTION.split(head[marks[b"CFG"].end() :], 1)[0], path, marks[b"DAT"].end()


def _configuration(path: Path, header: bytes) -> Any:
    from comtrade import Cfg

    lines = to_lines(header)
    if len(lines) < 2 or any(int(n) > len(lines) for n in re.findall(r"\d{1,18}", lines[1])):
        raise BadInputError(f"{path} is cut short, or its second line counts too many channels")
    # The library trips on a comma in the station's name, an unknown year and a day and month
    # that are swapped. None is needed, but for the digits that give the unit of the times.
    lines[0] = ",,1999"
    for at, line in enumerate(lines):
        if date := _DATE.fullmatch(line):
            lines[at] = "01/01/2000,00:00:00." + "0" * (9 if len(date[1] or "") > 6 else 6)
    cfg = Cfg(ignore_warnings=True)
    try:
        cfg.read("\n".join(lines))
    except (ValueError, TypeError, OverflowError) as error:
        raise BadInputError(f"{path} is no valid COMTRADE configuration: {error}") from error
    if not cfg.ft:
        raise BadInputError(f"{path} is cut short before it gives the format of the data")
    if cfg.ft.upper() not in _MISSING:
        raise BadInputError(
            f"{path} gives the data format {cfg.ft[:20]!r}, which is not COMTRADE's"
        )
    if cfg.analog_count < 1 or cfg.status_count < 0 or not cfg.sample_rates:
        raise BadInputError(f"{path} lists no analog channel, or no sample rate")
    return cfg


def _ascii_records(path: Path, start: int, cfg: Any) -> Records:
    width = 2 + cfg.analog_count
    # The times may be left empty where a rate is stated, so the numbers are read in their place.
    columns = (0, 0 if cfg.sample_rates[0][0] else 1, *range(2, width))
    layout = TableLayout(",", columns, asides=tuple(range(width, width + cfg.status_count)))
    return Table(path, layout, start, time_column=0).index()


def _binary_records(path: Path, start: int, cfg: Any) -> Records:
    record = np.dtype(
        [
            ("number", "<u4"),
            ("time", "<u4"),
            ("analog", _BINARY[cfg.ft.upper()], (cfg.analog_count,)),
            ("status", "<u2", ((cfg.status_count + 15) // 16,)),
        ]
    )

    def read(first: int, end: int) -> Page:
        try:
            records = np.fromfile(path, record, end - first, offset=start + first * record.itemsize)
        except OSError as error:
            raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
        if len(records) < end - first:
            raise BadInputError(f"{path} changed while it was being read")
        times = np.where(records["time"] == _NO_TIME, np.nan, records["time"])
        with np.errstate(invalid="ignore"):
            return np.vstack([records["number"], times, records["analog"].T])

    return (path.stat().st_size - start) // record.itemsize, read


def _stretch(path: Path, cfg: Any, count: int) -> tuple[float, int, int]:
    """Return the rate, first record and length of the largest stretch that has one rate."""
    stated = cfg.sample_rates[-1][1]
    if count < stated:
        log.warning("%s is cut short: it has %d of %d samples", path, count, stated)
    elif count > stated > 0:
        log.warning("%s has %d samples more than it states, left out", path, count - stated)
    stretches: list[tuple[float, int, int]] = []
    start = 0
    for rate_hz, last in cfg.sample_rates:
        if stretches and stretches[-1][0] == rate_hz:
            start = stretches.pop()[1]
        end = max(start, min(last, count) if last else count)
        stretches.append((rate_hz, start, end - start))
        start = end
    rate_hz, first, length = max(stretches, key=lambda stretch: stretch[2])
    if len(stretches) > 1:
        log.warning("%s changes its rate; reading its %d samples at %g Hz", path, length, rate_hz)
    return rate_hz, first, length
