"""The windows that the console draws: those behind incidents, healthy ones, and the latest."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from math import isfinite
from typing import NamedTuple

from coilwatch.schema import protobuf
from coilwatch.schema.trends import Snapshot
from coilwatch.signals.captures import stable_id
from coilwatch.signals.windows import Window

SCHEMA = """
CREATE TABLE evidence (asset, incident, id, time, record, PRIMARY KEY (asset, incident, id));
CREATE TABLE healthy (asset, layout, slot, time, load, record, PRIMARY KEY (asset, layout, slot));
CREATE TABLE snapshots (asset, key, time, compared, json, PRIMARY KEY (asset, key));
"""

_DAY_S = 86_400
_LOAD_STEP_PU, _SPELL_S = 0.1, 80 * _DAY_S
"""One healthy window is kept for each step of load in each spell: the first. An earlier one is the
less likely to hold the start of a fault. With no load on record, one is kept each fortnight."""
_SPELL_WITHOUT_LOAD_S = 14 * _DAY_S


class HealthyWindow(NamedTuple):
    window: Window
    load_pu: float | None


class WindowTable:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def add_evidence(self, record: bytes) -> None:
        window, incident = protobuf.read_evidence_record(record)
        time_s = window.end_ns / 1e9
        if incident:
            row = window.asset, incident, window.id, time_s, record
            self._db.execute("INSERT OR IGNORE INTO evidence VALUES (?, ?, ?, ?, ?)", row)
            return
        load_pu = protobuf.load_of_evidence(record)
        if load_pu is not None and isfinite(load_pu):
            slot = f"{time_s // _SPELL_S} at {load_pu // _LOAD_STEP_PU}"
        else:
            slot, load_pu = f"{time_s // _SPELL_WITHOUT_LOAD_S}", None
        healthy = window.asset, _sensors_of(window), slot, time_s, load_pu, record
        self._db.execute("INSERT OR IGNORE INTO healthy VALUES (?, ?, ?, ?, ?, ?)", healthy)

    def evidence(self, asset: str, incident: str, window_id: str | None = None) -> Window | None:
        """Return one of an incident's windows: the one named, or else its first."""
        query = (
            "SELECT record FROM evidence WHERE asset = ? AND incident = ? "
            "AND id = coalesce(?, id) ORDER BY time LIMIT 1"
        )
        row = self._db.execute(query, (asset, incident, window_id)).fetchone()
        return protobuf.read_evidence_record(row[0])[0] if row else None

    def healthy(
        self, like: Window, load_pu: float | None, load_at: Callable[[float], float | None]
    ) -> HealthyWindow | None:
        """Return the earlier healthy window of the same sensors that is nearest in load and time.

        A step of load weighs as much as a spell. `load_at` gives the load at a time in seconds,
        for a window that came without one.
        """
        time_s, key = like.end_ns / 1e9, (like.asset, _sensors_of(like))
        query = "SELECT rowid, time, load FROM healthy WHERE asset = ? AND layout = ? AND time < ?"
        costs = []
        for rowid, then_s, stored_pu in self._db.execute(query, (*key, time_s)).fetchall():
            then_pu = load_at(then_s) if stored_pu is None else stored_pu
            apart_pu = 1.0 if then_pu is None or load_pu is None else abs(then_pu - load_pu)
            costs.append((apart_pu / _LOAD_STEP_PU + (time_s - then_s) / _SPELL_S, rowid, then_pu))
        if not costs:
            return None
        _, rowid, then_pu = min(costs)
        row = self._db.execute("SELECT record FROM healthy WHERE rowid = ?", (rowid,)).fetchone()
        return HealthyWindow(protobuf.read_evidence_record(row[0])[0], then_pu)

    def add_snapshot(
        self, snapshot: Snapshot, key: bytes, value: bytes, compared: Mapping[str, float]
    ) -> None:
        row = snapshot.asset, key, snapshot.time.timestamp(), json.dumps(compared), value
        self._db.execute("REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?)", row)

    def remove_snapshot(self, asset: str, key: bytes) -> None:
        self._db.execute("DELETE FROM snapshots WHERE asset = ? AND key = ?", (asset, key))

    def snapshots(self, asset: str) -> list[Snapshot]:
        """Return one for each layout of sensors, newest first."""
        query = "SELECT json FROM snapshots WHERE asset = ? ORDER BY time DESC LIMIT 16"
        return [Snapshot.from_bytes(text) for (text,) in self._db.execute(query, (asset,))]

    def compared_indicators(self) -> Iterator[tuple[str, dict[str, float]]]:
        """Yield each snapshot's asset and the indicators that like units share, oldest first."""
        rows = self._db.execute("SELECT asset, compared FROM snapshots ORDER BY time")
        return ((asset, json.loads(compared)) for asset, compared in rows)


def _sensors_of(window: Window) -> str:
    """Name the channels and their units. Two windows that agree in these can be overlaid."""
    sources = sorted((str(one.kind), repr(one.channels)) for one in window.capture.sources)
    return stable_id(window.capture.line_hz, sources)
