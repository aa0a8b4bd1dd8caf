"""The series of several log files, joined into one asset's readings in the order of their times."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.logs.columns import Values, is_named, place_of
from coilwatch.files.logs.options import LogOptions, LogQuantity
from coilwatch.files.logs.reader import LogFile, LogSeries
from coilwatch.files.logs.times import Times
from coilwatch.signals.readings import MAPS, MAX_PER_UNIT, Reading
from coilwatch.thermal.sampling import GAP_NS

_CHUNK_ROWS = 4096
_MAPS = {
    LogQuantity.TEMPERATURE: "temperatures_c",
    LogQuantity.CURRENT: "currents_a",
    LogQuantity.VOLTAGE: "voltages_v",
}
_STATES = {
    LogQuantity.FANS: "fans_on",
    LogQuantity.LEADING: "leading",
    LogQuantity.REVERSE_FLOW: "reverse_flow",
}
_HELD = (LogQuantity.CURRENT, LogQuantity.VOLTAGE, LogQuantity.LOAD, LogQuantity.FANS)
"""A historian stores each phase when it changes, and a reading needs them together."""


@dataclass(frozen=True)
class Log:
    series: list[LogSeries]
    """Each is sorted, with one value for each time, and is headed by its place."""
    times_ns: Times
    """Of the readings."""

    def readings(self, asset: str, backfill: bool = False) -> Iterator[Reading]:
        for start in range(0, len(self.times_ns), _CHUNK_ROWS):
            times_ns = self.times_ns[start : start + _CHUNK_ROWS]
            fields = self._fields(times_ns)
            for time_ns, *values in zip(times_ns.tolist(), *fields.values(), strict=True):
                with suppress(BadInputError):  # every value in the row is impossible
                    given = dict(zip(fields, values, strict=True))
                    yield Reading(asset, time_ns, backfill=backfill, **given)

    def _fields(self, times_ns: Times) -> dict[str, list[Any]]:
        """Return a list of values for each field of `Reading` that the log has."""
        fields: dict[str, list[Any]] = {}
        for quantity in dict.fromkeys(one.quantity for one in self.series):
            series = [one for one in self.series if one.quantity is quantity]
            table = _table(series, times_ns, GAP_NS if quantity in _HELD else 0)
            if quantity not in (LogQuantity.TEMPERATURE, LogQuantity.AMBIENT):
                table = np.abs(table)  # a meter's sign is the direction of flow
            if name := _MAPS.get(quantity):
                places = [one.heading for one in series]
                fields[name] = [
                    {p: value for p, value in zip(places, row, strict=True) if not isnan(value)}
                    for row in table.T.tolist()
                ]
                continue
            values = [None if isnan(value) else value for value in np.fmax.reduce(table).tolist()]
            if quantity in _STATES:
                fields[_STATES[quantity]] = [
                    None if value is None else value >= 0.5 for value in values
                ]
            else:
                names = {LogQuantity.AMBIENT: "ambient_c", LogQuantity.LOAD: "load_pu"}
                fields[names.get(quantity, quantity.value)] = values
        return fields


def join_logs(files: Sequence[LogFile], options: LogOptions) -> Log:
    """Of two values for one place and time, the later in the files is kept."""
    _check_found(files, options)
    parts: dict[tuple[LogQuantity, str], list[LogSeries]] = {}
    for one in (one for file in files for one in file.series):
        quantity = LogQuantity(one.quantity.removesuffix("_percent"))
        parts.setdefault((quantity, place_of(one.heading).casefold()), []).append(one)
    series = []
    for (quantity, _), pieces in parts.items():
        times_ns = np.concatenate([piece.times_ns for piece in pieces])[::-1]
        values = np.concatenate([piece.values for piece in pieces])[::-1]
        times_ns, kept = np.unique(times_ns, return_index=True)
        series.append(LogSeries(quantity, place_of(pieces[0].heading), times_ns, values[kept]))
    _check_values(series)
    times_ns = np.zeros(0, np.int64)
    for one in series:
        times_ns = np.union1d(times_ns, one.times_ns)
    return Log(series, times_ns)


def _table(series: list[LogSeries], times_ns: Times, held_ns: int) -> Values:
    """Return (series, times), with NaN at the times for which none of the series has a value."""
    latest = [np.searchsorted(one.times_ns, times_ns, "right") - 1 for one in series]
    pairs = list(zip(series, latest, strict=True))
    ages_ns = np.array([times_ns - one.times_ns[at] for one, at in pairs])
    is_known = (ages_ns >= 0) & (ages_ns <= held_ns) & (ages_ns == 0).any(0)
    return np.where(is_known, [one.values[at] for one, at in pairs], np.nan)


def _check_found(files: Sequence[LogFile], options: LogOptions) -> None:
    taken = [one.heading for file in files for one in file.series]
    left_out = list(dict.fromkeys(heading for file in files for heading in file.left_out))
    listed = ", ".join(dict.fromkeys(taken + left_out))[:600]
    where = str(files[0].path) if len(files) == 1 else f"the set of {len(files)} logs"
    for quantity, names in options.columns.items():
        for name in names if quantity is not LogQuantity.TIME else ():
            if any(is_named(heading, name) for heading in taken):
                continue
            if any(is_named(heading, name) for heading in left_out):
                raise BadInputError(f"{where} has no number with a readable time under {name}")
            raise BadInputError(f"{where} has no column or tag {name}. It has {listed}.")
    if not taken:
        raise BadInputError(
            f"{where} has no heading that plainly names a temperature or a load. Name them, as in "
            f"--reading temperature=NAME,NAME,NAME --reading current=NAME. It has {listed}."
        )


def _check_values(series: list[LogSeries]) -> None:
    for quantity, name in _MAPS.items():
        if (count := sum(one.quantity is quantity for one in series)) > MAPS[name]:
            raise BadInputError(
                f"{count} columns are taken as {quantity}, and an asset may have {MAPS[name]}. "
                f"Choose with --reading {quantity}=NAME,NAME."
            )
    for one in series:
        if (
            one.quantity is LogQuantity.LOAD
            and (high := np.percentile(one.values, 95)) > MAX_PER_UNIT
        ):
            raise BadInputError(
                f"the load {one.heading} reaches {high:g}, so it is not per unit. Pass it as "
                f"--reading load_percent={one.heading}, or if in amperes, current={one.heading}. "
                "Kilovolt-amperes serve as a current too, with the rated kVA as --rated-current."
            )
