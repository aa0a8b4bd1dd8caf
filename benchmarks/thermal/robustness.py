"""The wind turbines' logs, started in other seasons and spoilt as other sites' logs are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from benchmarks.thermal.plant import DAY_NS
from benchmarks.thermal.watching import Watch
from coilwatch.signals.readings import Reading
from coilwatch.thermal.findings import HOTTER

Change = Callable[[Sequence[Reading]], Sequence[Reading]]

_REPAIRED_DAY = 590
"""Just after T01's logbook entry."""
_DAYS = 75


def _reordered(order: Sequence[int], *fields: str) -> Change:
    def moved(values: Mapping[str, float]) -> Any:
        listed = list(values.values())
        return {name: listed[at] for name, at in zip(values, order, strict=True)}

    return lambda rows: [replace(r, **{f: moved(getattr(r, f)) for f in fields}) for r in rows]


def _with_gaps(rows: Sequence[Reading], share: float, length_ns: int) -> list[Reading]:
    spans = range(rows[0].time_ns // length_ns, rows[-1].time_ns // length_ns + 1)
    random = Random(rows[0].time_ns)
    lost = {span for span in spans if random.random() < share}
    return [r for r in rows if r.time_ns // length_ns not in lost]


def _every(minutes: int) -> Change:
    return lambda rows: [r for r in rows if r.time_ns % (minutes * 60 * 10**9) == 0]


CHANGES: dict[str, Change] = {
    "As logged": lambda rows: rows,
    "Outer phases swapped": _reordered((2, 1, 0), "temperatures_c", "currents_a"),
    "Middle limb named first": _reordered((1, 2, 0), "temperatures_c", "currents_a"),
    "Currents in another order": _reordered((1, 2, 0), "currents_a"),
    "Half lost, in 4-hour gaps": lambda rows: _with_gaps(rows, 0.5, DAY_NS // 6),
    "Half lost, in 10-day gaps": lambda rows: _with_gaps(rows, 0.5, 10 * DAY_NS),
    "No ambient": lambda rows: [replace(r, ambient_c=None) for r in rows],
    "No currents": lambda rows: [replace(r, currents_a={}) for r in rows],
    "One row an hour": _every(60),
    "One row in 4 hours": _every(240),
}


def robustness_lines(t01: Sequence[Reading], t06: Sequence[Reading]) -> Iterator[str]:
    """Each change starts both logs 50 days later than the one before, so the seasons vary too."""

    def told(rows: Sequence[Reading], change: Change, day: int) -> str:
        start_ns = rows[0].time_ns + day * DAY_NS
        rows = change([r for r in rows if 0 <= r.time_ns - start_ns < _DAYS * DAY_NS])
        found = (
            f"{'alarm' if one.sign in HOTTER else condition} on {one.place}, "
            f"day {(at_ns - rows[0].time_ns) / DAY_NS:.0f}"
            for at_ns, condition, one in Watch().feed(rows).raised
        )
        return "; ".join(found) or "nothing"

    yield "| Change | T01, faulty | T01, repaired | T06 |\n|---|---|---|---|"
    for n, (name, change) in enumerate(CHANGES.items()):
        runs = (t01, 50 * n), (t01, _REPAIRED_DAY + 7 * n), (t06, 50 * n)
        yield f"| {name} | {' | '.join(told(rows, change, day) for rows, day in runs)} |"
