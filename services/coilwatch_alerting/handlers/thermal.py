"""Gives an asset's readings to its thermal monitor, and raises and clears what that finds."""

from collections.abc import Mapping
from functools import lru_cache

from pydantic import Field

from coilwatch.schema import thermal_status as series
from coilwatch.schema.alarms import Evidence
from coilwatch.schema.baseline_status import Departure
from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.documents import Document
from coilwatch.schema.thermal_status import ThermalStatus
from coilwatch.signals.readings import Reading
from coilwatch.thermal.ageing import Ageing, ageing_rate, hot_spot_c
from coilwatch.thermal.checks import DEVIATIONS
from coilwatch.thermal.findings import CONDITION_OF, CONDITIONS, ThermalFinding
from coilwatch.thermal.monitor import ThermalMonitor, ThermalSettings
from coilwatch.thermal.sampling import Sample, Sampler
from coilwatch.thermal.status import thermal_status
from coilwatch.thermal.training_set import TrainingSet
from coilwatch_alerting.handlers.trends import add_to_trend
from coilwatch_alerting.handlers.votes import set_condition
from coilwatch_alerting.parts import PartKind
from coilwatch_alerting.state import Asset


class Timeline(Document):
    """A run of readings in the order of their times, and what has been made of them."""

    first_ns: int
    last_ns: int = 0
    sampler: Sampler = Field(default_factory=Sampler)
    monitor: ThermalMonitor = Field(default_factory=ThermalMonitor)
    is_borrowed: bool = False
    """The model was learnt from earlier history."""
    announced: list[str] | None = None
    """The conditions that were present at the last live sample."""
    revision: int = 0


TIMELINES = PartKind("thermal", Timeline.from_bytes)
TRAINING = PartKind("thermal_training", TrainingSet.from_bytes)
AGEING = PartKind("ageing", Ageing.from_bytes)
_LIVE, _EARLIER = "live", "earlier"
"""The ids of the parts. History from before the first live reading has a timeline of its own."""


def on_reading(
    asset: Asset, reading: Reading, temperatures_c: Mapping[str, float], now_ns: int
) -> None:
    """Take a new reading, and those of its probes that are believed. Backfill raises nothing."""
    if asset.state.out_of_service or (id_ := _timeline_for(asset, reading)) is None:
        return
    timeline = asset.parts.of(TIMELINES)[id_]
    timeline.last_ns = reading.time_ns
    timeline.revision += 1
    if (sample := timeline.sampler.add(reading, temperatures_c)) is None:
        return
    monitor, model = timeline.monitor, timeline.monitor.model
    sets = asset.parts.of(TRAINING)
    if id_ not in sets:
        sets[id_] = TrainingSet()
    hours = monitor.observe(sample, sets[id_], _settings(asset))
    _record(asset, monitor, sample, hours, reading.backfill)
    if monitor.model is not model:
        timeline.is_borrowed = False
        if id_ == _EARLIER:
            _lend_model(asset)
    if not reading.backfill:
        _announce(asset, timeline, sample.time_ns, now_ns)


def status(asset: Asset) -> ThermalStatus | None:
    if (timeline := asset.parts.of(TIMELINES).get(_LIVE)) is None:
        return None
    return thermal_status(
        timeline.monitor, _ageing(asset), asset.policy.nameplate, _settings(asset)
    )


def _announce(asset: Asset, timeline: Timeline, time_ns: int, now_ns: int) -> None:
    """A condition whose incident was closed, as after a repair, must show itself afresh."""
    announced = timeline.announced
    if announced == [] and not timeline.monitor.findings:
        return
    for condition in announced or ():
        if not asset.state.incidents.active(condition):
            timeline.monitor.forget(condition)
    found: dict[str, tuple[ThermalFinding, ...]] = {}
    for finding in timeline.monitor.findings:
        condition = CONDITION_OF[finding.sign]
        found[condition] = (*found.get(condition, ()), finding)
    for condition in CONDITIONS if announced is None else sorted({*announced, *found}):
        evidence = _evidence(condition, found[condition]) if condition in found else None
        set_condition(asset, condition, evidence, time_ns, now_ns)
    if announced != list(found):
        timeline.announced = list(found)


def _timeline_for(asset: Asset, reading: Reading) -> str | None:
    """Return where a reading belongs, or None for backfill of a time that has been passed."""
    timelines, time_ns = asset.parts.of(TIMELINES), reading.time_ns
    if (live := timelines.get(_LIVE)) is None:
        live = timelines[_LIVE] = Timeline(first_ns=time_ns)
    if not reading.backfill or time_ns > live.last_ns:
        return _LIVE
    if time_ns >= live.first_ns:
        return None
    earlier = timelines.get(_EARLIER)
    if earlier is None or time_ns < earlier.first_ns:
        live.first_ns = earlier.first_ns if earlier else live.first_ns
        live.revision += 1
        earlier = timelines[_EARLIER] = Timeline(first_ns=time_ns)
        asset.parts.of(TRAINING).pop(_EARLIER, None)
    return _EARLIER if time_ns > earlier.last_ns else None


def _lend_model(asset: Asset) -> None:
    timelines, sets = asset.parts.of(TIMELINES), asset.parts.of(TRAINING)
    live, model = timelines[_LIVE], timelines[_EARLIER].monitor.model
    if model and (live.monitor.model is None or live.is_borrowed):
        live.monitor.adopt(model)
        live.is_borrowed = True
        live.revision += 1
        sets[_LIVE] = sets[_EARLIER].model_copy(deep=True)


def _record(
    asset: Asset, monitor: ThermalMonitor, sample: Sample, hours: float, backfill: bool
) -> None:
    """Add a sample to the ageing and to the trends."""
    hot_spot = hot_spot_c(max(sample.temperatures_c.values()), sample.ambient_c)
    rate = ageing_rate(hot_spot, asset.policy.nameplate.insulation_class)
    _ageing(asset).add(hours, rate)
    if not asset.policy.keeps_trends:
        return
    values = {series.HOT_SPOT: hot_spot, series.AGEING_RATE: rate, series.AMBIENT: sample.ambient_c}
    expected_c = monitor.expected_c
    for place, degrees in sample.temperatures_c.items():
        values[series.MEASURED + place] = degrees
        values[series.EXPECTED + place] = expected_c.get(place)
    add_to_trend(asset, sample.time_ns, values, backfill)


@lru_cache(maxsize=1024)
def _evidence(condition: str, findings: tuple[ThermalFinding, ...]) -> Evidence:
    """One finding stands for each place: its worst."""
    worst = {one.place: one for one in sorted(findings, key=lambda one: one.excess_k)}.values()
    return Evidence(
        summary=f"{meaning_of(condition).words}: {' '.join(one.sentence for one in worst)}",
        sensors=sorted(f"temperature ({one.place})" for one in worst),
        models=[],
        likely_causes=[],
        indicators=[
            Departure(
                indicator=series.MEASURED + one.place,
                channel=one.place,
                unit="°C",
                value=round(one.measured_c, 1),
                expected=round(one.expected_c, 1),
                deviations=round(DEVIATIONS * one.excess_k / one.tolerance_k, 1),
            )
            for one in worst
        ],
    )


def _ageing(asset: Asset) -> Ageing:
    totals = asset.parts.of(AGEING)
    if _LIVE not in totals:
        totals[_LIVE] = Ageing()
    return totals[_LIVE]


def _settings(asset: Asset) -> ThermalSettings:
    return ThermalSettings(asset.policy.commissioning.duration_s / 3600, asset.policy.sensitivity)
