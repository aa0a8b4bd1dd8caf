"""One log file, to a series of times and values for each column or tag that is wanted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.formats.delimited.cells import to_number
from coilwatch.files.logs.columns import (
    TEMPERATURES,
    Values,
    in_standard_unit,
    quantity_of,
    stated_unit,
    temperature_unit,
)
from coilwatch.files.logs.layout import LogLayout, NotALogError, find_header, find_layout, stamp_of
from coilwatch.files.logs.numbers import to_values
from coilwatch.files.logs.options import LogOptions, LogQuantity
from coilwatch.files.logs.times import TimeColumn, Times, split_stamp, zone_in
from coilwatch.files.tables import Table, read_table

MOST_VALUES = 50_000_000
"""Of one file: ten years of one-minute rows of nine columns."""
_MOST_TAGS = 100_000
_HEAD_ROWS = 30
_CHUNK_ROWS = 10_000
_WAVEFORM_STEP_S = 0.02


@dataclass(frozen=True)
class LogSeries:
    quantity: LogQuantity
    heading: str
    times_ns: Times
    values: Values
    """In °C, amperes, volts or per unit. All are finite."""
    is_celsius_assumed: bool = False


@dataclass(frozen=True)
class LogFile:
    path: Path
    series: list[LogSeries]
    left_out: list[str]
    """The headings or tags that were not taken."""
    notes: list[str]


@dataclass
class _Column:
    quantity: LogQuantity
    time: int
    """Which of the layout's times dates it."""
    unit: str = ""
    rows: list[NDArray[np.intp]] = field(default_factory=list)
    values: list[Values] = field(default_factory=list)
    unread: list[NDArray[np.intp]] = field(default_factory=list)
    """The rows whose cell is neither empty nor a number."""

    def add(self, rows: NDArray[np.intp], cells: list[str], delimiter: str) -> None:
        values, unit = to_values(cells, delimiter)
        known = np.isfinite(values)
        self.unit = unit or self.unit
        self.rows.append(rows[known].astype(np.int32))
        self.values.append(values[known])
        self.unread.append(rows[[at for at in np.flatnonzero(~known).tolist() if cells[at]]])


def read_log(
    path: Path, asset: str, options: LogOptions, on_progress: Callable[[float], object] = float
) -> LogFile:
    """Read a table with one row a time or one row a tag. Of several assets, keep `asset`'s rows."""
    table = _read_table(path, options)
    width = len(table.header)
    rows = (cells + [""] * (width - len(cells)) for _, cells in table.rows)
    if not (head := list(islice(rows, _HEAD_ROWS))):
        raise BadInputError(f"{path} has no rows under its header")
    layout = find_layout(str(path), table.header, head, options.columns.get(LogQuantity.TIME, ()))
    _refuse_waveform(path, layout, head)
    reader = _Reader(table, layout, options, head[0])
    for chunk in _chunks_of_asset(path, options, chain(head, rows), layout.asset, asset):
        reader.add(chunk)
        if reader.values > MOST_VALUES or len(reader.tags) > _MOST_TAGS:
            raise BadInputError(
                f"{path} has over {MOST_VALUES:,} values or {_MOST_TAGS:,} tags. Export fewer "
                "tags, or means over a minute or ten."
            )
        on_progress(table.progress())
    return reader.finish(path)


def _read_table(path: Path, options: LogOptions) -> Table:
    table = read_table(path, sheet=options.sheet)
    first = list(islice(table.rows, _HEAD_ROWS))
    rows = [table.header, *(cells for _, cells in first)]
    at = find_header(rows)
    return replace(table, header=rows[at], rows=chain(first[at:], table.rows))


class _Reader:
    def __init__(
        self, table: Table, layout: LogLayout, options: LogOptions, first: list[str]
    ) -> None:
        self._table, self._layout, self._options = table, layout, options
        self._times = [TimeColumn() for _ in layout.times]
        self._columns: dict[str, _Column] = {}
        self._wide: dict[int, _Column] = {}
        self._tag_of_row: list[NDArray[np.int32]] = []
        self._rows = 0
        self.values = 0
        self.tags: dict[str, int] = {}
        """Every heading or tag, numbered."""
        if layout.tag is None:
            for at, heading in enumerate(table.header):
                if heading and at not in chain(*layout.times):
                    unit = first[at] if to_number(first[at]) is None else ""
                    if heading in self._columns:
                        raise BadInputError(f"two columns are named {heading}. Rename one.")
                    if column := self._open(heading, layout.time_of(at), unit):
                        self._wide[at] = column

    def add(self, chunk: list[list[str]]) -> None:
        layout, delimiter = self._layout, self._table.delimiter
        for times, columns in zip(self._times, layout.times, strict=True):
            for row in chunk:
                times.add(stamp_of(row, columns))
        numbers = np.arange(self._rows, self._rows + len(chunk))
        self._rows += len(chunk)
        self.values += len(chunk) * max(1, len(self._wide))
        for at, column in self._wide.items():
            column.add(numbers, self._cells(chunk, at), delimiter)
        if layout.tag is None or layout.value is None:
            return
        by_tag: dict[str, list[int]] = {}
        for n, row in enumerate(chunk):
            if (tag := row[layout.tag]) not in self.tags:
                self._open(tag, 0, "" if layout.unit is None else row[layout.unit])
            if tag in self._columns:
                by_tag.setdefault(tag, []).append(n)
        self._tag_of_row.append(np.array([self.tags[row[layout.tag]] for row in chunk], np.int32))
        cells = self._cells(chunk, layout.value)
        for tag, rows in by_tag.items():
            self._columns[tag].add(numbers[rows], [cells[n] for n in rows], delimiter)

    def finish(self, path: Path) -> LogFile:
        tags = np.concatenate(self._tag_of_row) if self._tag_of_row else None
        times, notes = [], []
        for column, indexes in zip(self._times, self._layout.times, strict=True):
            heading = " ".join(self._table.header[at] for at in indexes)
            zone = zone_in(heading) or self._options.zone
            times_ns, is_assumed = column.resolve(zone, self._options.date_order, str(path), tags)
            times.append(times_ns)
            if is_assumed:
                notes.append(
                    "its times state no zone, and are taken as UTC; --timezone sets another"
                )
        series, undated, unread_notes = [], 0, []
        for heading, one in self._columns.items():
            if not one.rows:
                continue
            times_ns, values = times[one.time][np.concatenate(one.rows)], np.concatenate(one.values)
            dated = times_ns > 0
            undated = max(undated, int((~dated).sum()))
            if dated.any() and not self._is_flag(one.quantity, values):
                series.append(self._series(heading, one, times_ns[dated], values[dated]))
                if unread := np.count_nonzero(times[one.time][np.concatenate(one.unread)]):
                    unread_notes.append(f"{unread:,} under {heading}")
        if unread_notes:
            notes.append(
                f"values that are bad or no number are left out: {', '.join(unread_notes)}"
            )
        if undated:
            notes.append(f"{undated:,} of its rows have no readable time, and are left out")
        taken = {one.heading for one in series}
        left_out = [tag for tag in self.tags if tag and tag not in taken]
        return LogFile(path, series, left_out, list(dict.fromkeys(notes)))

    def _series(self, heading: str, column: _Column, times_ns: Times, values: Values) -> LogSeries:
        if is_temperature := column.quantity in TEMPERATURES:
            unit = temperature_unit(heading, column.unit) or self._options.temperature_unit
        else:
            unit = stated_unit(heading, column.unit)
        values = in_standard_unit(values, column.quantity, unit)
        return LogSeries(column.quantity, heading, times_ns, values, is_temperature and not unit)

    def _cells(self, chunk: list[list[str]], column: int) -> list[str]:
        if quality := self._layout.qualities.get(column):
            return ["Bad" if quality.is_bad(row) else row[column] for row in chunk]
        return [row[column] for row in chunk]

    def _open(self, heading: str, time: int, unit: str) -> _Column | None:
        self.tags[heading] = len(self.tags)
        if quantity := quantity_of(heading, self._options):
            self._columns[heading] = _Column(quantity, time, unit.strip("()[]"))
        return self._columns.get(heading)

    def _is_flag(self, quantity: LogQuantity, values: Values) -> bool:
        """A relay's contact is often named as the temperature that works it."""
        is_guess = quantity is LogQuantity.TEMPERATURE and quantity not in self._options.columns
        return is_guess and bool(np.isin(values, (0, 1)).all())


def _chunks_of_asset(
    path: Path, options: LogOptions, rows: Iterator[list[str]], column: int | None, asset: str
) -> Iterator[list[list[str]]]:
    """A table of one asset is taken whatever it calls it. Of several, one must be `asset`."""
    if column is not None:
        again = _read_table(path, options).rows
        others = (cells[column] for _, cells in again if len(cells) > column)
        if len(names := set(filter(None, others))) > 1:
            if asset.casefold() not in map(str.casefold, names):
                raise BadInputError(
                    f"{path} holds the assets {', '.join(sorted(names))[:200]}. "
                    "Pass one of them as --asset."
                )
            rows = (row for row in rows if row[column].casefold() == asset.casefold())
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        yield chunk


def _refuse_waveform(path: Path, layout: LogLayout, head: list[list[str]]) -> None:
    stamps = (split_stamp(stamp_of(row, layout.times[0])) for row in head)
    seconds = {stamp.seconds for stamp in stamps if stamp.seconds is not None}
    is_dense = len(seconds) > 2 and max(seconds) - min(seconds) < _WAVEFORM_STEP_S * len(seconds)
    if is_dense and layout.tag is None:
        raise NotALogError(f"{path} has over 50 rows a second, as a recording has. Pass --signal.")
