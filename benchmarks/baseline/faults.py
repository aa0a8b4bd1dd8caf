"""Each fault, setting in at once and slowly, on commissioned units at one capture an hour."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from statistics import median

import numpy as np
from tqdm import tqdm

from benchmarks.baseline import control_room
from benchmarks.baseline.fleet import COMMISSIONED_BY_H, SIGNALS, Bench
from benchmarks.baseline.service import DAY_H, LAYOUTS, YEAR_H, with_fault
from benchmarks.baseline.tapes import Tape
from coilwatch.schema.alarms import Alert
from coilwatch.schema.conditions import ABNORMAL_CHANGE
from coilwatch_lab.simulator.state import LABELS

FAULTS = LABELS[1:]
SEVERITIES = {
    "sudden": np.ones(3 * DAY_H),
    "slow": np.minimum(np.arange(1, 12 * DAY_H + 1) / (10 * DAY_H), 1),
}
"""Hour by hour: in full for three days, or growing to full over ten and staying for two."""
NEEDS = {
    "short_middle": "flux",
    "short_lower": "flux",
    "axial_deformation": "flux",
    "arc": "ultrasound",
}
"""The sensor that shows a fault directly. The others are in the vibration, which every unit has."""


@dataclass(frozen=True)
class Result:
    hour: int | None
    """Of the first alarm of any kind, from the fault's start."""
    named: bool
    """An alarm had the fault's label, or gave it as the likeliest cause."""
    incidents: int
    """The most that any one condition had."""
    soundings: int
    """The same, counting each time that an incident sounded again."""
    others: tuple[str, ...]
    """Other faults that were announced."""


def trial(bench: Bench, seed: int, fault: str, onset: str) -> Tape:
    year, severities = bench.year(seed), SEVERITIES[onset]
    rng = np.random.default_rng([seed, FAULTS.index(fault), len(severities)])
    first = int(rng.integers(COMMISSIONED_BY_H, YEAR_H - len(severities)))
    hours = slice(first, first + len(severities))
    pairs = zip(year.moments[hours], severities.tolist(), strict=True)
    moments = [with_fault(moment, fault, severity, rng) for moment, severity in pairs]
    return Tape(
        bench.cache / f"{fault}-{onset}-{seed}.npz", year.unit, year.times_s[hours], moments
    )


def result_of(alerts: Sequence[Alert], fault: str, start_s: int) -> Result:
    named = {a.evidence.likely_causes[0] for a in alerts if a.evidence.likely_causes}
    conditions = Counter(alert.condition for alert in alerts)
    incidents = Counter(condition for condition, _ in {(a.condition, a.incident) for a in alerts})
    return Result(
        hour=int(alerts[0].time.timestamp() - start_s) // 3_600 if alerts else None,
        named=fault in named or fault in conditions,
        incidents=max(incidents.values(), default=0),
        soundings=max(conditions.values(), default=0),
        others=tuple(conditions.keys() - {fault, ABNORMAL_CHANGE}),
    )


def report(bench: Bench) -> list[str]:
    results: dict[tuple[str, bool, bool, bool, str], list[Result]] = defaultdict(list)
    for seed in tqdm(bench.seeds[: len(LAYOUTS)], unit="unit", disable=None):
        for fault, onset in product(FAULTS, SEVERITIES):
            tape = trial(bench, seed, fault, onset)
            heard = list(tape.play(bench.classifiers))
            fitted = fault not in NEEDS or getattr(tape.unit.layout, NEEDS[fault])
            for readings, models in product(SIGNALS, (True, False)):
                watches = bench.commissioned(seed, readings)
                outcome = control_room.run(heard, readings=readings, models=models, watches=watches)
                found = result_of(outcome.alerts, fault, tape.times_s[0])
                results[fault, fitted, models, readings, onset].append(found)
    lines = [
        "| Fault | Its sensor | Classifiers | Readings | Sudden: found | Delay, h "
        "| Slow: found | Severity when found | Named |",
        "|---|---|---|---|---|---|---|---|---|",
    ]
    for fault, fitted, models, readings in product(FAULTS, (True, False), (False, True), SIGNALS):
        key = fault, fitted, models, readings
        sudden, slow = (results.get((*key, onset)) for onset in SEVERITIES)
        if sudden and slow:
            lines.append(_row(key, sudden, slow))
    return [*lines, "", _summary([result for some in results.values() for result in some])]


def _row(key: tuple[str, bool, bool, bool], sudden: list[Result], slow: list[Result]) -> str:
    delays = [result.hour for result in sudden if result.hour is not None]
    severities = [SEVERITIES["slow"][result.hour] for result in slow if result.hour is not None]
    cells = [
        key[0],
        *("yes" if flag else "no" for flag in key[1:]),
        f"{len(delays)}/{len(sudden)}",
        f"{median(delays):g} (most {max(delays)})" if delays else "",
        f"{len(severities)}/{len(slow)}",
        f"{median(severities):.2f} (least {min(severities):.2f})" if severities else "",
        f"{sum(result.named for result in sudden + slow)}/{len(delays) + len(severities)}",
    ]
    return f"| {' | '.join(cells)} |"


def _summary(results: Sequence[Result]) -> str:
    found = [result for result in results if result.hour is not None]
    others = Counter(other for result in found for other in result.others)
    return (
        f"Of {len(found)} runs with an alarm, {sum(r.incidents > 1 for r in found)} had a second "
        f"incident for one condition, and in {sum(r.soundings > 1 for r in found)} an incident "
        f"sounded again (at most {max((r.soundings for r in found), default=0)} times in all). "
        f"{sum(bool(r.others) for r in found)} also announced another fault: {dict(others)}."
    )
