"""A healthy fleet through a year at one capture an hour, and the alarms that it should not give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import click

from benchmarks.baseline import control_room
from benchmarks.baseline.service import DAY_H, LAYOUTS, YEAR_H, fleet_unit, healthy_life
from benchmarks.baseline.tapes import Tape
from coilwatch.baseline.detector import Baseline
from coilwatch.models.classifier import Classifier
from coilwatch.schema.alarms import Alert
from coilwatch.schema.conditions import ABNORMAL_CHANGE

START_S = 1_767_225_600
HOUR_S = 3_600
COMMISSIONED_BY_H = 35 * DAY_H
"""The longest commissioning, and a week for outages."""
SIGNALS = {True: "with readings", False: "without"}


@dataclass(frozen=True)
class Bench:
    cache: Path
    seeds: range
    """One unit each."""
    classifiers: Sequence[Classifier]

    def year(self, seed: int) -> Tape:
        return _year(self.cache, seed)

    def commissioned(self, seed: int, readings: bool) -> dict[str, Baseline]:
        """Return the baseline that the unit's first weeks left it with."""
        return _commissioned(self.cache, seed, readings)


@lru_cache(maxsize=2)
def _year(cache: Path, seed: int) -> Tape:
    times_s = range(START_S, START_S + YEAR_H * HOUR_S, HOUR_S)
    return Tape(cache / f"year-{seed}.npz", fleet_unit(seed), times_s, healthy_life(seed, YEAR_H))


@lru_cache(maxsize=128)
def _commissioned(cache: Path, seed: int, readings: bool) -> dict[str, Baseline]:
    heard = _year(cache, seed).play((), COMMISSIONED_BY_H)
    return control_room.run(heard, readings=readings).watches


def sends_readings(seed: int) -> bool:
    """Every other unit does, and each layout comes both ways."""
    return (seed + seed // len(LAYOUTS)) % 2 == 0


def report(bench: Bench) -> list[str]:
    alerts: dict[bool, list[Alert]] = {readings: [] for readings in SIGNALS}
    years: Counter[bool] = Counter()
    notes = []
    for seed in bench.seeds:
        readings = sends_readings(seed)
        outcome = control_room.run(bench.year(seed).play(bench.classifiers), readings=readings)
        years[readings] += outcome.commissioned_bursts
        alerts[readings] += outcome.alerts
        hours = outcome.commissioned_bursts
        click.echo(f"{seed}: {hours} h, {in_words(outcome.alerts)}", err=True)
        if outcome.alerts:
            layout = fleet_unit(seed).layout
            notes.append(f"- {seed}, {layout}, {SIGNALS[readings]}: {in_words(outcome.alerts)}")
    lines = [
        "| Fleet | Asset-years commissioned | From the baseline | From the rest | An asset-year |",
        "|---|---|---|---|---|",
    ]
    for words, halves in (("with readings", [True]), ("without", [False]), ("all", [True, False])):
        if not (span := sum(years[half] for half in halves) / YEAR_H):
            continue
        sounded = [alert.condition for half in halves for alert in alerts[half]]
        own, total = sounded.count(ABNORMAL_CHANGE), len(sounded)
        lines.append(f"| {words} | {span:.1f} | {own} | {total - own} | {total / span:.3f} |")
    return [*lines, "", *notes]


def in_words(alerts: Sequence[Alert]) -> str:
    counts = Counter(alert.condition for alert in alerts)
    return ", ".join(f"{condition} × {count}" for condition, count in counts.items()) or "none"
