"""Many units on their first day, when no baseline can speak and the classifiers alarm alone.

A classifier's false alarms fall on a few units and recur there. A year of a small fleet may hold
none of those units, so this looks briefly at many.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from benchmarks.baseline import control_room
from benchmarks.baseline.faults import FAULTS, NEEDS
from benchmarks.baseline.fleet import HOUR_S, START_S, Bench
from benchmarks.baseline.service import DAY_H, fleet_unit, healthy_life, with_fault
from benchmarks.baseline.tapes import Heard, Tape
from coilwatch.schema.conditions import OVERLOAD
from coilwatch.schema.verdicts import NORMAL
from coilwatch_lab.simulator.layout import Layout

HEALTHY_UNITS = 600
FAULTY_UNITS = 72
_HEALTHY_HOURS, _FAULTY_HOURS = range(0, DAY_H, 2), range(0, DAY_H, 4)
"""The hours of the day that are captured."""
_COUNTS = {"as served": False, "if every verdict counted": True}


def first_day(bench: Bench, seed: int, label: str) -> Tape:
    """A day of the unit's life after its calm first weeks, with any fault in full throughout."""
    hours = _HEALTHY_HOURS if label == NORMAL else _FAULTY_HOURS
    day = healthy_life(seed, 17 * DAY_H)[-DAY_H:]
    rng = np.random.default_rng(seed)
    moments = [with_fault(day[hour], label, 1.0, rng) for hour in hours]
    times_s = [START_S + hour * HOUR_S for hour in hours]
    path = bench.cache / "newcomers" / f"{label}-{seed}.npz"
    return Tape(path, fleet_unit(seed), times_s, moments)


def report(bench: Bench) -> list[str]:
    lines = [f"| From the start | Units | {' | '.join(f'Alarm, {c}' for c in _COUNTS)} |"]
    lines.append("|---" * (2 + len(_COUNTS)) + "|")
    for label in tqdm((NORMAL, *FAULTS), unit="condition", disable=None):
        first = bench.seeds.stop
        units, alarms = 0, Counter[str]()
        for seed in range(first, first + (HEALTHY_UNITS if label == NORMAL else FAULTY_UNITS)):
            if not _is_judged(fleet_unit(seed).layout, label):
                continue
            heard = list(first_day(bench, seed, label).play(bench.classifiers))
            units += 1
            for count, is_firm in _COUNTS.items():
                alerts = control_room.run(_firm(heard) if is_firm else heard, readings=False).alerts
                alarms[count] += any(label in (NORMAL, alert.condition) for alert in alerts)
        lines.append(f"| {label} | {units} | {' | '.join(str(alarms[c]) for c in _COUNTS)} |")
    return lines


def _is_judged(layout: Layout, label: str) -> bool:
    """Tell whether the shipped models fit a sensor that shows the condition."""
    is_single = layout.accelerometers == "single"
    if label == NORMAL:
        return is_single or layout.flux or layout.ultrasound
    if label in NEEDS:
        return bool(getattr(layout, NEEDS[label]))
    return is_single or (label == OVERLOAD and layout.flux)


def _firm(heard: Iterable[Heard]) -> list[Heard]:
    return [
        replace(one, predictions=[replace(p, tentative=False) for p in one.predictions])
        for one in heard
    ]
