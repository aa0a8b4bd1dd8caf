"""Each asset's hourly means, packed a record to a row."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from coilwatch.schema.thermal_status import EXPECTED, MEASURED
from coilwatch.schema.trends import Trend

SCHEMA = """
CREATE TABLE headings (id INTEGER PRIMARY KEY, names UNIQUE);
CREATE TABLE trends (asset, time, offset, heading, cells, PRIMARY KEY (asset, time, offset))
    WITHOUT ROWID;
"""
OF_BASELINE = "expected/"
"""Before an indicator's name, it names the series of what the baseline expected."""

_CELL = np.dtype([("mean", "<f4"), ("count", "<u2")])


def expected_name(name: str) -> str:
    """Return the name of the series that holds what was expected of another."""
    is_winding = name.startswith(MEASURED)
    return EXPECTED + name.removeprefix(MEASURED) if is_winding else OF_BASELINE + name


@dataclass(frozen=True, eq=False)
class Hours:
    """One asset's hourly means."""

    times_s: NDArray[np.int64]
    names: tuple[str, ...]
    means: NDArray[np.float64]
    """Shaped (hours, names), with NaN where nothing was measured."""

    def of(self, name: str) -> NDArray[np.float64]:
        if name in self.names:
            return self.means[:, self.names.index(name)]
        return np.full(len(self.times_s), np.nan)


class TrendTable:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._heading = lru_cache(maxsize=4096)(self._find_heading)

    def add(self, trend: Trend, offset: int) -> None:
        """`offset` is the record's, and tells two records of one hour apart."""
        cells = {name: (mean, trend.counts.get(name, 1)) for name, mean in trend.means.items()}
        for name, expected in zip(trend.means, trend.expected, strict=False):
            if expected is not None:
                cells[OF_BASELINE + name] = expected, cells[name][1]
        values = np.array(list(cells.values()), float).reshape(-1, 2)
        packed = np.empty(len(cells), _CELL)
        packed["mean"], packed["count"] = values[:, 0], values[:, 1].clip(0, 2**16 - 1)
        heading = self._heading(tuple(cells))
        row = trend.asset, int(trend.hour.timestamp()), offset, heading, packed.tobytes()
        self._db.execute("REPLACE INTO trends VALUES (?, ?, ?, ?, ?)", row)

    def forget_headings(self) -> None:
        """Call after a rollback, which may have undone one."""
        self._heading.cache_clear()

    def assets(self) -> list[str]:
        return [asset for (asset,) in self._db.execute("SELECT DISTINCT asset FROM trends")]

    def names(self, asset: str, since_s: float = 0) -> list[str]:
        """Return the measured series, without those of what was expected."""
        query = "SELECT DISTINCT heading FROM trends WHERE asset = ? AND time >= ?"
        headings = self._db.execute(query, (asset, since_s)).fetchall()
        every = dict.fromkeys(name for (heading,) in headings for name in self._names(heading))
        return [name for name in every if not name.startswith((OF_BASELINE, EXPECTED))]

    def hours(self, asset: str, since_s: float = 0, names: Collection[str] | None = None) -> Hours:
        """Return the hourly means. Records of one hour, which late data adds, merge by count."""
        query = "SELECT time, heading, cells FROM trends WHERE asset = ? AND time >= ?"
        by_heading: dict[int, list[tuple[int, bytes]]] = {}
        for time_s, heading, cells in self._db.execute(query, (asset, since_s)):
            by_heading.setdefault(heading, []).append((time_s, cells))
        named = {heading: self._names(heading) for heading in by_heading}
        every = (name for listed in named.values() for name in listed)
        wanted = dict.fromkeys(name for name in every if names is None or name in names)
        column = {name: place for place, name in enumerate(wanted)}
        times_s = np.unique(np.array([t for rows in by_heading.values() for t, _ in rows], "i8"))
        sums, counts = np.zeros((2, len(column), len(times_s)))
        for heading, rows in by_heading.items():
            packed = np.frombuffer(b"".join(cells for _, cells in rows), _CELL)
            packed = packed.reshape(len(rows), len(named[heading]))
            hours = np.searchsorted(times_s, [time_s for time_s, _ in rows])
            for name, strided in zip(named[heading], packed.T, strict=True):
                if name in column:
                    one = strided.copy()
                    weights = one["count"].astype(float)
                    sums[column[name]] += np.bincount(hours, one["mean"] * weights, len(times_s))
                    counts[column[name]] += np.bincount(hours, weights, len(times_s))
        return Hours(times_s, tuple(column), (sums / np.where(counts > 0, counts, np.nan)).T)

    def _find_heading(self, names: tuple[str, ...]) -> int:
        """Number a list of names. Stored with each hour, they would be nine tenths of the file."""
        text = (json.dumps(names),)
        self._db.execute("INSERT OR IGNORE INTO headings (names) VALUES (?)", text)
        return int(self._db.execute("SELECT id FROM headings WHERE names = ?", text).fetchone()[0])

    def _names(self, heading: int) -> list[str]:
        query = "SELECT names FROM headings WHERE id = ?"
        names: list[str] = json.loads(self._db.execute(query, (heading,)).fetchone()[0])
        return names
