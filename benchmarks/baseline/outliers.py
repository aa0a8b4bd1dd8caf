"""One unit that is faulty from the first day, among healthy ones of its design."""

from collections.abc import Iterator

import numpy as np

from benchmarks.baseline.tables import ResultTable
from coilwatch.baseline.peer_comparison import rank_phases, rank_units
from coilwatch.features.condition_indicators import measure
from coilwatch_lab.simulator.layout import PHASES, Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import LABELS, State
from coilwatch_lab.simulator.unit import Unit, make_unit

_FLEETS, _UNITS = 20, 8
_COLUMNS = (
    "The unit ranks first",
    "Its score reaches 1",
    "Its phase ranks first",
    "That score reaches 1",
)


def _indicators(unit: Unit, label: str) -> dict[str, float]:
    load = np.random.default_rng([unit.seed, 2]).uniform(0.3, 1)
    return measure(next(record(unit, State(label, load=load), 0.2, 0).windows()))


def report(first_seed: int) -> Iterator[ResultTable]:
    seeds = range(first_seed, first_seed + _FLEETS * _UNITS)
    units = [make_unit(seed, layout=Layout("per_phase")) for seed in seeds]
    healthy = {unit.name: _indicators(unit, "normal") for unit in units}
    rows = {}
    for label in LABELS:
        hits = np.zeros(4, int)
        for start in range(0, len(units), _UNITS):
            unit, *fellows = units[start : start + _UNITS]
            own = _indicators(unit, label)
            ranked = rank_units({unit.name: own} | {f.name: healthy[f.name] for f in fellows})
            phases, phase = rank_phases(own, unit.sources), PHASES[unit.watched_phase]
            hits += [
                ranked[0].name == unit.name,
                any(one.name == unit.name and one.score >= 1 for one in ranked),
                phases[0].name == phase,
                any(one.name == phase and one.score >= 1 for one in phases),
            ]
        rows[label] = dict(zip(_COLUMNS, map(str, hits), strict=True))
    yield ResultTable(f"Of {_FLEETS} fleets of {_UNITS}", rows)
