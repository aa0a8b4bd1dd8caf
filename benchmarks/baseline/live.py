"""Whole lives through the local pipeline: intake, windowing, and alerting's decisions."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import chi2
from tqdm import tqdm

from benchmarks.baseline.load_profiles import PROFILES, read_profile
from benchmarks.baseline.simulated import BURST_S, fitted_unit, with_errors
from benchmarks.baseline.tables import ResultTable
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alert, Event
from coilwatch.schema.conditions import Category
from coilwatch.schema.records import Record
from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import Recording
from coilwatch_cli.local.playback import Playback
from coilwatch_lab.caching import cached_json, code_key
from coilwatch_lab.simulator.wide.faults import Fault
from coilwatch_lab.simulator.wide.life import DAY_S, HOUR_S
from coilwatch_lab.simulator.wide.operation import START_S, Operation
from coilwatch_lab.simulator.wide.recorder import observe
from coilwatch_lab.simulator.wide.unit import WideUnit

COMMISSIONING_H = 14 * 24
_YEAR_H = 8_766
_DENSE_S = 5
_SLOW_FAULTS = ("loose_winding", "loose_bolts", "loose_core", "short_middle")
_SLOW_DAYS = 40
_CODE = (
    "benchmarks.baseline",
    "coilwatch_lab.simulator",
    "coilwatch",
    "coilwatch_gateway",
    "coilwatch_windowing",
    "coilwatch_alerting",
    "coilwatch_cli.local",
)


@dataclass(frozen=True)
class Life:
    """One unit of the fleet. Every other one sends readings."""

    seed: int
    family: str
    models: tuple[str, ...]
    """The versions of the shipped classifiers, if they run beside the baseline."""

    def __str__(self) -> str:
        return f"{self.family} {self.seed}, {'with' if self.readings else 'no'} readings"

    @property
    def readings(self) -> bool:
        return self.seed % 2 == 0

    @property
    def profile(self) -> str:
        return PROFILES[self.seed // 2 % len(PROFILES)]


def sounded(
    captures: Iterable[tuple[Recording, Reading]], readings: bool, classifiers: Sequence[Classifier]
) -> list[Alert]:
    """Return each time that a transformer's alarm or advisory was raised, or sounded again."""
    alerts = []

    def keep(record: Record) -> None:
        if record.topic == topics.ALERTS:
            alerts.append(Alert.from_bytes(record.value))

    async def play() -> None:
        playback = Playback(classifiers, publish=keep)
        for recording, reading in captures:
            blocks = recording.blocks(recording.capture(reading.asset, reading.time_ns))
            if refusals := await playback.feed([reading] * readings + [b for _, b in blocks]):
                raise ValueError(f"the gateway refused a simulated capture: {refusals}")
        await playback.finish()

    asyncio.run(play())
    events = Event.RAISED, Event.RECURRED
    return [a for a in alerts if a.category is Category.TRANSFORMER and a.event in events]


def _live(
    life: Life, unit: WideUnit, moments: Iterable[tuple[Operation, Fault | None]]
) -> list[dict[str, Any]]:
    rng = np.random.default_rng(life.seed)
    seen = (observe(unit, operation, fault, BURST_S) for operation, fault in moments)
    captures = ((one.recording, with_errors(one.reading, rng)) for one in seen)
    classifiers = list(map(Classifier, find_bundles(None).values())) if life.models else []
    return [
        {"condition": alert.condition, "advisory": alert.is_advisory, "s": alert.time.timestamp()}
        for alert in sounded(captures, life.readings, classifiers)
    ]


def healthy_life(life: Life, data: Path, hours: int, dense: bool) -> dict[str, Any]:
    """Commission at one capture an hour. Go on for `hours` of the log, at that rate or dense."""
    unit, profile = fitted_unit(life.seed, life.family), read_profile(data, life.profile)
    hourly_s = profile.hourly_s()
    hours = min(hours, hourly_s.size - COMMISSIONING_H)
    first = np.random.default_rng(life.seed).integers(hourly_s.size - COMMISSIONING_H - hours + 1)
    past_s, later_s = np.split(hourly_s[first : first + COMMISSIONING_H + hours], [COMMISSIONING_H])
    if dense:
        later_s = later_s[0] + np.arange(0, hours * HOUR_S, _DENSE_S)
    moments = ((profile.at(unit, time_s), None) for time_s in [*past_s.tolist(), *later_s.tolist()])
    return {"hours": hours, "sounded": _live(life, unit, moments)}


def slow_fault(life: Life, label: str) -> dict[str, float | None]:
    """Return the strengths at which an evenly growing fault first gave an advisory and an alarm."""
    unit, onset_s = fitted_unit(life.seed, life.family), START_S + (COMMISSIONING_H + 24) * HOUR_S

    def strength(time_s: float) -> float:
        return (time_s - onset_s) / (_SLOW_DAYS * DAY_S)

    times_s = range(START_S, onset_s + _SLOW_DAYS * DAY_S, HOUR_S)
    moments = ((unit.duty.at(t), Fault(label, max(strength(t), 0), life.seed)) for t in times_s)
    found = _live(life, unit, moments)
    return {
        tier: next((strength(one["s"]) for one in found if one["advisory"] == is_advisory), None)
        for tier, is_advisory in (("Advisory", True), ("Alarm", False))
    }


def _kept(cache: Path, run: Callable[..., object], *arguments: object) -> Any:
    return cached_json(cache, (run.__name__, arguments, code_key(*_CODE)), lambda: run(*arguments))


def upper_rate(count: int, exposure: float) -> float:
    """Return the one-sided 95% upper bound on a Poisson rate."""
    return float(chi2.ppf(0.95, 2 * count + 2) / 2 / exposure)


def report_healthy(
    lives: Sequence[Life], data: Path, hours: int, dense: bool, cache: Path
) -> Iterator[ResultTable]:
    each = tqdm(lives, unit="unit", disable=None)
    results = {life: _kept(cache, healthy_life, life, data, hours, dense) for life in each}
    rows = {}
    for name, halves in (("With readings", [True]), ("Without", [False]), ("All", [True, False])):
        if chosen := [result for life, result in results.items() if life.readings in halves]:
            rows[name] = _rates(chosen)
    yield ResultTable(f"One capture {'in 5 s' if dense else 'an hour'}", rows)
    yield ResultTable(
        "What sounded",
        {
            f"{life}, {life.profile}": {
                "Times": ", ".join(
                    f"{condition} × {count}"
                    for condition, count in Counter(
                        s["condition"] for s in result["sounded"]
                    ).items()
                )
            }
            for life, result in results.items()
            if result["sounded"]
        },
    )


def _rates(results: Sequence[dict[str, Any]]) -> dict[str, str]:
    years = sum(result["hours"] for result in results) / _YEAR_H
    row = {"Units": str(len(results)), "Asset-years": f"{years:.3g}"}
    for tier, is_advisory in (("Alarms", False), ("Advisories", True)):
        counts = [sum(s["advisory"] == is_advisory for s in r["sounded"]) for r in results]
        total = sum(counts)
        row[tier] = f"{total}, on {np.count_nonzero(counts)} units"
        row[f"{tier} a year"] = f"{total / years:.3g}, at most {upper_rate(total, years):.3g}"
    return row


def report_slow(lives: Sequence[Life], cache: Path) -> Iterator[ResultTable]:
    rows = {}
    for life in tqdm(lives, unit="unit", disable=None):
        label = _SLOW_FAULTS[life.seed // 2 % len(_SLOW_FAULTS)]
        found = _kept(cache, slow_fault, life, label)
        rows[f"{label}, {life}"] = {
            tier: "none" if at is None else f"{at:.2f}" for tier, at in found.items()
        }
    yield ResultTable(
        f"Strength at the first sign, of a fault that grows for {_SLOW_DAYS} days", rows
    )
