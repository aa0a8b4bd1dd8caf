"""COMTRADE, as relays and fault recorders write it.

The comtrade library parses the configuration. The data is read here, because the library loads a
record whole, trusts the header's count of samples, and fills a short file with zeros.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream, as_samples
from coilwatch.files.formats.comtrade_data import FORMS, missing_marks, read_records
from coilwatch.files.formats.delimited.rows import to_lines
from coilwatch.files.formats.delimited.timeline import Axis, find_spacing, timed
from coilwatch.files.formats.paging import in_pages
from coilwatch.files.input_file import InputFile, encoding_of
from coilwatch.files.options import ReadOptions
from coilwatch.files.units import tidy_unit
from coilwatch.signals.sources import Channel, Samples

_LARGEST_HEADER = 4 << 20
_SECTION = re.compile(rb"--- *file type: *([a-z]{3})[^\r\n]{0,80}?--- *\r*\n", re.IGNORECASE)
_DATE = re.compile(r"\s*(\d+)[/.-](\d+)[/.-](\d+)\s*,\s*(\d+):(\d+):(\d+)(?:\.(\d*))?\s*")
_REVISION = re.compile(r".*,.*,\s*((?:19|20)\d\d)\s*")
_FIRST_RECORDS = re.compile(
    rb"[\0\1]\0\0\0|\s*0*[01] *, *\d* *,[-+\d., ]+[\r\n]+ *0*[12] *, *\d* *,[-+\d., ]+[\r\n]"
)
"""Binary or ASCII records start with their number, and a whole number of microseconds."""


def is_comtrade(file: InputFile, options: ReadOptions) -> bool:
    if file.suffix != ".dat":
        return file.suffix in (".cfg", ".cff")
    looks_so = _FIRST_RECORDS.match(file.start) and not options.delimiter
    return bool(looks_so or _companion(file, ".cfg"))


def read_comtrade(file: InputFile, options: ReadOptions) -> Contents:
    header, data, offset = _locate(file)
    lines = to_lines(header, encoding_of(header))
    cfg = _configuration(file, lines)
    revision = int(found[1]) if (found := _REVISION.fullmatch(lines[0][-200:])) else 1991
    count, read = read_records(data, offset, cfg)
    stated_hz, first, length = _stretch(file, cfg, count)
    analog = cfg.analog_channels
    gains, offsets = np.array([[[each.a], [each.b]] for each in analog]).swapaxes(0, 1)
    missing = missing_marks(cfg, revision, in_pages(read, first, first + length))

    def read_values(start: int, end: int) -> Samples:
        raw = read(first + start, first + end)[2:]
        with np.errstate(all="ignore"):
            return as_samples(np.where(raw == missing, np.nan, raw * gains + offsets))

    channels = tuple(Channel(each.name, tidy_unit(each.uu), position=each.ph) for each in analog)
    stream = Stream(channels, stated_hz or None, length, read_values)
    # With a stated rate the times are optional, and it is the sample numbers that show a gap.
    column, unit_s = (0, None) if stated_hz else (1, cfg.time_base * cfg.timemult)
    axis = Axis((page[column] for page in in_pages(read, first, first + length)), unit_s)
    stream = timed(file, stream, find_spacing(file, axis, options.rate_hz))
    start, ratios = _start(lines, revision), tuple(map(_ratio, analog))
    return Contents("COMTRADE", (stream,), cfg.frequency or None, start=start, ratios=ratios)


def _companion(file: InputFile, suffix: str) -> InputFile | None:
    names = (file.path.with_suffix(spelling) for spelling in (suffix, suffix.upper()))
    return next((file.beside(name) for name in names if name.is_file()), None)


def _locate(file: InputFile) -> tuple[bytes, InputFile, int]:
    """Return the configuration, the file that has the data, and the byte at which that starts."""
    if file.suffix == ".dat":
        if not (configuration := _companion(file, ".cfg")):
            raise BadInputError(
                f"{file} looks like COMTRADE data, and {file.path.stem}.cfg, which gives its "
                "scales and rate, is missing. Copy it too; or for a plain table, pass --delimiter."
            )
        return configuration.read(0, _LARGEST_HEADER), file, 0
    head = file.read(0, _LARGEST_HEADER)
    if file.suffix == ".cfg":
        if not (data := _companion(file, ".dat")):
            raise BadInputError(f"{file} needs its data beside it, in {file.path.stem}.dat")
        return head, data, 0
    marks = {mark[1].upper(): mark for mark in reversed(list(_SECTION.finditer(head)))}
    if b"CFG" not in marks or b"DAT" not in marks:
        raise BadInputError(f"{file} lacks the CFG or the DAT section of a COMTRADE file")
    return _SECTION.split(head[marks[b"CFG"].end() :], 1)[0], file, marks[b"DAT"].end()


def _configuration(file: InputFile, lines: list[str]) -> Any:
    from comtrade import Cfg

    if len(lines) < 2 or any(int(n) > len(lines) for n in re.findall(r"\d{1,18}", lines[1])):
        raise BadInputError(f"{file} is cut short, or its second line counts too many channels")
    # The library trips on a comma in the station's name, an unknown year and a day and month
    # that are swapped. It needs none, but for the digits that give the unit of the times.
    plain = [",,1999", *lines[1:]]
    for at, line in enumerate(plain):
        if date := _DATE.fullmatch(line):
            plain[at] = "01/01/2000,00:00:00." + "0" * (9 if len(date[7] or "") > 6 else 6)
    cfg = Cfg(ignore_warnings=True)
    try:
        cfg.read("\n".join(plain))
    except (ValueError, TypeError, OverflowError) as error:
        raise BadInputError(f"{file} is no valid COMTRADE configuration: {error}") from error
    if not cfg.ft:
        raise BadInputError(f"{file} is cut short before it gives the format of the data")
    if cfg.ft.upper() not in FORMS:
        raise BadInputError(
            f"{file} gives the data format {cfg.ft[:20]!r}, which is not COMTRADE's"
        )
    if cfg.analog_count < 1 or cfg.status_count < 0 or not cfg.sample_rates:
        raise BadInputError(f"{file} lists no analog channel, or no sample rate")
    return cfg


def _ratio(channel: Any) -> float:
    """Return the instrument transformer's ratio for a channel that is stored as secondary."""
    is_secondary = channel.pors.strip().upper() == "S"
    return channel.primary / channel.secondary if is_secondary and _has_ratio(channel) else 1.0


def _has_ratio(channel: Any) -> bool:
    return bool(0 < channel.primary < np.inf and 0 < channel.secondary < np.inf)


def _start(lines: list[str], revision: int) -> datetime | None:
    """Return the recorder's own time. The month comes first in 1991, and the day after that."""
    with suppress(StopIteration, ValueError, OverflowError):
        date = next(filter(None, map(_DATE.fullmatch, lines)))
        day, month, year, hour, minute, second = map(int, date.groups()[:6])
        day, month = (month, day) if revision == 1991 else (day, month)
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        whole = datetime(year, month, day, hour, minute, second)  # noqa: DTZ001
        return whole + timedelta(seconds=float(f"0.{date[7] or 0}"))
    return None


def _stretch(file: InputFile, cfg: Any, count: int) -> tuple[float, int, int]:
    """Return the rate, first record and length of the largest stretch that has one rate."""
    stated = cfg.sample_rates[-1][1]
    if count < stated:
        file.note_damage(f"{file} is cut short: it has {count} of {stated} samples")
    elif count > stated > 0:
        file.note_damage(f"{file} has {count - stated} samples more than it states, left out")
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
        file.warn(f"{file} changes its rate; reading its {length} samples at {rate_hz:g} Hz")
    return rate_hz, first, length
