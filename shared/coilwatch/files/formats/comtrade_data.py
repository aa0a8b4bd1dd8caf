"""The records of a COMTRADE data file, and the values in them that mark a missing sample."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.formats.delimited.rows import SampleRows
from coilwatch.files.formats.delimited.table_layout import TableLayout
from coilwatch.files.formats.paging import Page
from coilwatch.files.input_file import InputFile

Records = tuple[int, Callable[[int, int], Page]]
"""How many there are, and a reader of their numbers, times and analog values, as rows of a page."""

FORMS = {"ASCII": "", "BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}

_MISSING = {"ASCII": 99_999, "BINARY": -(2**15), "BINARY32": -(2**31), "FLOAT32": np.nan}
_MISSING_IN_1991 = _MISSING | {"ASCII": 999_999, "BINARY": -1}
_NO_TIME = 2**32 - 1
_MOST_SPARE_BYTES = 64
_CHECKED_RECORDS = 4


def read_records(file: InputFile, offset: int, cfg: Any) -> Records:
    if cfg.ft.upper() != "ASCII":
        return _binary_records(file, offset, cfg)
    width = 2 + cfg.analog_count
    # The times may be left empty where a rate is stated, so the numbers are read in their place.
    columns = (0, 0 if cfg.sample_rates[0][0] else 1, *range(2, width))
    layout = TableLayout(",", columns, asides=tuple(range(width, width + cfg.status_count)))
    return SampleRows(file, layout, offset, time_column=0).index()


def missing_marks(cfg: Any, revision: int, pages: Iterable[Page]) -> Page:
    """Return a column with each channel's mark, or NaN where it has none."""
    form = cfg.ft.upper()
    mark = (_MISSING_IN_1991 if revision == 1991 else _MISSING)[form]
    is_marked = np.ones(cfg.analog_count, bool)
    if form == "ASCII" and revision >= 2013:
        # This revision leaves the cell empty, but many recorders go on writing the older mark.
        is_marked = np.array([each.cmax <= mark for each in cfg.analog_channels])
    elif mark == -1:
        is_marked = _breaks_the_waveform(mark, cfg.analog_count, pages)
    return np.where(is_marked, mark, np.nan)[:, None]


def _breaks_the_waveform(mark: float, channels: int, pages: Iterable[Page]) -> Any:
    """Tell for each channel whether FFFF is a mark, or the -1 that any waveform passes through."""
    at_mark, elsewhere = np.zeros(channels), np.zeros(channels)
    for page in pages:
        marked, bends = page[2:] == mark, np.abs(np.diff(page[2:], 2))
        near = marked[:, 2:] | marked[:, 1:-1] | marked[:, :-2]
        at_mark = np.maximum(at_mark, bends.max(axis=1, where=near, initial=0))
        elsewhere = np.maximum(elsewhere, bends.max(axis=1, where=~near, initial=0))
    return at_mark > 2 * elsewhere + 2


def _binary_records(file: InputFile, offset: int, cfg: Any) -> Records:
    analog = np.dtype((FORMS[cfg.ft.upper()], (cfg.analog_count,)))
    size = _record_size(file, offset, cfg, 8 + analog.itemsize)
    names, forms = ["number", "time", "analog"], ["<u4", "<u4", analog]
    record = np.dtype({"names": names, "formats": forms, "itemsize": size})

    def read(first: int, end: int) -> Page:
        data = file.read(offset + first * size, (end - first) * size)
        if len(data) < (end - first) * size:
            raise BadInputError(f"{file} changed while it was being read")
        records = np.frombuffer(data, record)
        times = np.where(records["time"] == _NO_TIME, np.nan, records["time"])
        with np.errstate(invalid="ignore"):
            return np.vstack([records["number"], times, records["analog"].T])

    return (file.path.stat().st_size - offset) // size, read


def _record_size(file: InputFile, offset: int, cfg: Any, least: int) -> int:
    """Return the size at which the records' numbers count up. Some recorders add a status word."""
    stated = least + 2 * ((cfg.status_count + 15) // 16)
    head = file.read(offset, _CHECKED_RECORDS * (2 * stated + _MOST_SPARE_BYTES))

    def counts_up(size: int) -> bool:
        starts = range(0, _CHECKED_RECORDS * size, size)
        return set(np.diff([int.from_bytes(head[at : at + 4], "little") for at in starts])) == {1}

    size = next(filter(counts_up, [stated, *range(8, 2 * stated + _MOST_SPARE_BYTES)]), stated)
    mismatch = f"{file} has records of {size} bytes, and its configuration gives {stated}"
    if not least <= size <= stated + 2:
        raise BadInputError(
            f"{mismatch}: the record size does not match the .cfg. Export both again."
        )
    if size != stated:
        file.warn(f"{mismatch}; taking the difference for a status word")
    return int(size)
