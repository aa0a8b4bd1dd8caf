"""TDMS, as LabVIEW and NI-DAQmx write it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.files.formats.delimited.time_columns import HEAD_ROWS, find_roles, to_stream
from coilwatch.files.formats.delimited.timeline import Spacing, timed
from coilwatch.files.formats.paging import Page, paged
from coilwatch.files.formats.settings import as_settings, stated_rate, stated_unit
from coilwatch.files.formats.tdms_timing import Stretch, longest_stretch, read_statements
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.signals.sources import Channel

_PAGE_VALUES = 1 << 18
_SECOND = np.timedelta64(1, "s")


class _Handle:
    """What npTDMS takes for an open file. It holds a descriptor only within `opened`."""

    def __init__(self, source: InputFile) -> None:
        self.source = source
        self.size = source.path.stat().st_size
        self.largest_read = 0
        self._file: BinaryIO

    @contextmanager
    def opened(self) -> Iterator[None]:
        try:
            with self.source.path.open("rb") as self._file, np.errstate(all="ignore"):
                yield
        except BadInputError:
            raise
        except Exception as error:  # npTDMS has no error of its own, and raises a dozen kinds
            raise BadInputError(f"{self.source} cannot be read as TDMS: {error!r:.200}") from error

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


def read_tdms(file: InputFile, options: ReadOptions) -> Contents:
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)  # it prints to standard error, and names no file
    handle = _Handle(file)
    alike: dict[tuple[str, Stretch], list[Any]] = {}
    with handle.opened():
        tdms, statements = TdmsFile.open(handle), read_statements(handle)
        status = tdms.file_status
        for group in tdms.groups():
            for channel in group.channels():
                if 0 < len(channel) <= 8 * handle.size and channel.dtype.kind in "iufM":
                    _check_scales(file, channel)
                    stretch = longest_stretch(statements.get(channel.path, []), len(channel))
                    rates = (stated_rate(as_settings(o.properties)) for o in (channel, group, tdms))
                    stretch = replace(
                        stretch, rate_hz=stretch.rate_hz or next(filter(None, rates), None)
                    )
                    alike.setdefault((group.name, stretch), []).append(channel)
    if status.incomplete_final_segment or status.channel_statuses:
        file.note_damage(f"{file} is cut short, or was never closed: reading what is there")
    streams = [
        _stream(handle, members, stretch, options)
        for (_, stretch), members in alike.items()
        if any(member.dtype.kind != "M" for member in members)
    ]
    return Contents("TDMS", tuple(streams))


def _check_scales(file: InputFile, channel: Any) -> None:
    """Refuse a false count of scales, for which npTDMS would allocate a list."""
    if int(channel.properties.get("NI_Number_Of_Scales", 0)) > 1_000:
        raise BadInputError(f"{file} is damaged: the channel {channel.name!r} has too many scales")


def _stream(handle: _Handle, members: list[Any], stretch: Stretch, options: ReadOptions) -> Stream:
    file, length = handle.source, stretch.length
    if length < len(members[0]):
        file.warn(
            f"{file} changes its rate, or pauses for long; reading its longest stretch, "
            f"{length} of {len(members[0])} samples"
        )
    with handle.opened():
        firsts = [member.read_data(stretch.first, 1)[0] for member in members]
    # npTDMS reads a whole chunk for any part of it, so a page must not be much shorter.
    page_length = max(_PAGE_VALUES // len(members), handle.largest_read // 4, 1)
    edges = [*range(0, length, page_length), length]

    def load(number: int) -> Page:
        page = np.empty((len(members), edges[number + 1] - edges[number]))
        with handle.opened():
            for row, (member, first) in enumerate(zip(members, firsts, strict=True)):
                values = member.read_data(stretch.first + edges[number], page.shape[1])
                page[row] = (values - first) / _SECOND if values.dtype.kind == "M" else values
        return page

    read = paged(edges, load)
    channels = [
        Channel(member.name, "s" if member.dtype.kind == "M" else stated_unit(member.properties))
        for member in members
    ]
    head = read(0, min(length, HEAD_ROWS))
    roles = find_roles(file, channels, head, options.time_column, ramps=not stretch.rate_hz)
    stream = to_stream(file, channels, roles, (length, read), stretch.rate_hz, options.rate_hz)
    if roles.time is None:
        stream = timed(file, stream, Spacing(gaps=dict(stretch.gaps)))
    return replace(stream, start_s=stretch.start_s)
