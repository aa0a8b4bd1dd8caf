"""Decides when a dropped recording has lain unchanged for long enough to be taken."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from coilwatch_gateway.inputs.folder_scan import Drop

_INCOMPLETE_WAIT_FACTOR = 6
"""How many times longer a recording that looks unfinished must lie still."""


class Settling:
    def __init__(self, settle_s: float) -> None:
        self._settle_s = settle_s
        self._seen_s: dict[Path, dict[Drop, float]] = {}
        self._incomplete: set[Drop] = set()

    def due(
        self, found: Mapping[Path, Iterable[Drop]], unscanned: Container[Path], now_s: float
    ) -> dict[Path, dict[Drop, bool]]:
        """Take a scan. Return by folder the drops to take, each with whether its time is up."""
        earlier = self._seen_s
        self._seen_s = {folder: seen for folder, seen in earlier.items() if folder in unscanned}
        due: dict[Path, dict[Drop, bool]] = defaultdict(dict)
        for folder, drops in found.items():
            self._seen_s[folder] = {d: earlier.get(folder, {}).get(d, now_s) for d in drops}
            for drop, seen_s in self._seen_s[folder].items():
                is_final = now_s - seen_s >= _INCOMPLETE_WAIT_FACTOR * self._settle_s
                looks_whole = not (drop.is_partial or drop in self._incomplete)
                if is_final or (looks_whole and now_s - seen_s >= self._settle_s):
                    due[folder][drop] = is_final
        self._incomplete = {d for d in self._incomplete if d in self._seen_s.get(d.path.parent, ())}
        return due

    def note_incomplete(self, drop: Drop) -> None:
        self._incomplete.add(drop)
