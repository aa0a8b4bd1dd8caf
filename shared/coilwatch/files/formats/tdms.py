"""TDMS, as LabVIEW and NI-DAQmx write it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.formats.delimited.time_columns import find_roles, to_stream
from coilwatch.files.formats.paging import Page, paged
from coilwatch.files.units import rate_of, seconds_in, tidy_unit
from coilwatch.signals.sources import Channel

log = logging.getLogger(__name__)

_PAGE_VALUES = 1 << 18
_HEAD_ROWS = 2_000
_SECOND = np.timedelta64(1, "s")


class _File:
    """What npTDMS takes for an open file. It holds a descriptor only within `opened`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = path.stat().st_size
        self.largest_read = 0
        self._file: BinaryIO

    @contextmanager
    def opened(self) -> Iterator[None]:
        try:
            with self.path.open("rb") as self._file, np.errstate(all="ignore"):
                yield
        except BadInputError:
            raise
        except Exception as error:  # npTDMS has no error of its own, and raises a dozen kinds
            raise BadInputError(f"{self.path} cannot be read as TDMS: {error!r:.200}") from error

    def read(self, size: int) -> bytes:
        if size > self.size:
            raise ValueError(f"a field of {size} bytes")
        return self._file.read(size)

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)  # type: ignore[attr-defined]
        self.largest_read = max(self.largest_read, count)
        return int(count)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()


def read_tdms(path: Path, rate_hz: float | None) -> Contents:
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)  # it prints to standard error, and names no file
    file = _File(path)
    alike: dict[object, list[Any]] = {}
    with file.opened():
        tdms = TdmsFile.open(file)
        status = tdms.file_status
        for group in tdms.groups():
            for channel in group.channels():
                if 0 < len(channel) <= 8 * file.size and channel.dtype.kind in "iufM":
                    _check_scales(path, channel)
                    key = (group.name, len(channel), *_timing(channel))
                    alike.setdefault(key, []).append(channel)
    if status.incomplete_final_segment or status.channel_statuses:
        log.warning("%s is cut short, or was never closed: reading what is there", path)
    groups = [group for group in alike.values() if any(each.dtype.kind != "M" for each in group)]
    return Contents("TDMS", tuple(_stream(file, channels, rate_hz) for channels in groups))


def _check_scales(path: Path, channel: Any) -> None:
    """Refuse a false count of scales, for which npTDMS would allocate a list."""
    if int(channel.properties.get("NI_Number_Of_Scales", 0)) > 1_000:
        raise BadInputError(f"{path} is damaged: the channel {channel.name!r} has too many scales")


def _timing(channel: Any) -> tuple[float | None, float | None]:
    """Return a waveform's rate and start."""
    stated = channel.properties
    unit_s = seconds_in(str(stated.get("wf_xunit_string", "s"))) or 1.0
    step_s = float(stated.get("wf_increment", 0)) * unit_s
    start = stated.get("wf_start_time")
    start_s = None if start is None else float((start - np.datetime64(0, "s")) / _SECOND)
    # LabVIEW gives a step of 1 to values that have no timing.
    return (rate_of(step_s) if step_s > 0 and step_s != 1 else None), start_s


def _stream(file: _File, members: list[Any], rate_hz: float | None) -> Stream:
    length = len(members[0])
    with file.opened():
        firsts = [member.read_data(0, 1)[0] for member in members]
        stated_hz, start_s = _timing(members[0])
    # npTDMS reads a whole chunk for any part of it, so a page must not be much shorter.
    page_length = max(_PAGE_VALUES // len(members), file.largest_read // 4, 1)
    edges = [*range(0, length, page_length), length]

    def load(number: int) -> Page:
        page = np.empty((len(members), edges[number + 1] - edges[number]))
        with file.opened():
            for row, (member, first) in enumerate(zip(members, firsts, strict=True)):
                values = member.read_data(edges[number], page.shape[1])
                page[row] = (values - first) / _SECOND if values.dtype.kind == "M" else values
        return page

    read = paged(edges, load)
    channels = [_channel(member) for member in members]
    roles = find_roles(file.path, channels, read(0, min(length, _HEAD_ROWS)), ramps=not stated_hz)
    stream = to_stream(file.path, channels, roles, (length, read), stated_hz, rate_hz)
    return replace(stream, start_s=start_s)


def _channel(member: Any) -> Channel:
    stated = member.properties
    unit = stated.get("unit_string") or stated.get("NI_UnitDescription") or ""
    return Channel(member.name, "s" if member.dtype.kind == "M" else tidy_unit(str(unit)))
