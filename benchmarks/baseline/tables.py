"""Counts over trials, and the Markdown tables that show them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.baseline.detectors.ours import UNDECIDED
from benchmarks.baseline.simulated import EVENT, FAULT, STRENGTHS, USUAL
from benchmarks.baseline.trials import Scores
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.state import RUNNING_EVENTS
from coilwatch_lab.simulator.wide.events import EVENTS

_FALSE_ALARM_SHARES = (0.01, 0.05)
_PLAIN_EVENTS = sorted({*EVENTS, *RUNNING_EVENTS} - {"dc_bias", "harmonic_load"})
_HEALTHY = {
    "usual days": [USUAL],
    "usual days and events": [USUAL, *(f"{EVENT} {event}" for event in _PLAIN_EVENTS)],
}
"""DC bias and harmonic loads are left out: they deserve an advisory, and no peer has that tier."""


@dataclass(frozen=True)
class ResultTable:
    title: str
    rows: Mapping[str, Mapping[str, str]]
    """By row, and then by column."""

    def __str__(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        lines = [[self.title, *columns], ["---"] * (1 + len(columns))]
        lines += [[name, *(row.get(c, "") for c in columns)] for name, row in self.rows.items()]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def scores_of(trials: Sequence[Scores], detector: str, *starts: str, end: str = "") -> Floats:
    """Return the detector's scores on the cases whose names start and end so."""
    cases = (case for trial in trials for case in trial[detector].items())
    return np.array([s for name, s in cases if name.startswith(starts) and name.endswith(end)])


def count_flagged(trials: Sequence[Scores], start: str, end: str = "") -> dict[str, str]:
    found = {name: scores_of(trials, name, start, end=end) for name in trials[0]}
    return {name: f"{(scores >= 1).sum()} of {scores.size}" for name, scores in found.items()}


def misses_at(healthy: Floats, faulty: Floats, false_alarms: float) -> int:
    """Return the faults missed at the lowest threshold that flags at most this share of healthy."""
    return int((faulty <= np.quantile(healthy, 1 - false_alarms, method="inverted_cdf")).sum())


def healthy_table(title: str, trials: Sequence[Scores]) -> ResultTable:
    events = [name for name in next(iter(trials[0].values())) if name.startswith(EVENT)]
    rows = {name: count_flagged(trials, name) for name in (USUAL, *events)}
    return ResultTable(f"{title}: healthy days flagged", rows)


def fault_tables(title: str, trials: Sequence[Scores]) -> Iterator[ResultTable]:
    cases = (name for trial in trials for name in next(iter(trial.values())))
    labels = sorted({name.split()[1] for name in cases if name.startswith(FAULT)})
    rows = {
        f"{label} at {strength}": count_flagged(trials, f"{FAULT} {label}", str(strength))
        for label in labels
        for strength in STRENGTHS
    }
    yield ResultTable(f"{title}: faults found", rows | {"all": count_flagged(trials, FAULT)})

    faulty = {n: scores_of(trials, n, FAULT) for n in trials[0] if not n.startswith(UNDECIDED)}
    rows = {
        f"{share:.0%} of {words}": {
            name: str(misses_at(scores_of(trials, name, *healthy), scores, share))
            for name, scores in faulty.items()
        }
        for words, healthy in _HEALTHY.items()
        for share in _FALSE_ALARM_SHARES
    }
    total = len(next(iter(faulty.values())))
    yield ResultTable(f"{title}: misses of {total} faults, with false alarms on", rows)
