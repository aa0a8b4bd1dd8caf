"""Ranks units for a budget: (points for condition + points for ageing) × criticality.

The points are a convention for putting units in order, and no probability of failure.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from coilwatch.schema.alarms import AssetCondition
from coilwatch.schema.conditions import Category, Severity, meaning_of
from coilwatch.schema.verdicts import is_fault
from coilwatch_console.fleet_report.period import AssetPeriod, FleetPeriod
from coilwatch_console.store.like_units import hotter_than_like_units

CRITICALITY_FACTORS = {"low": 0.5, "medium": 1.0, "high": 2.0}
_ALARM_POINTS = {Severity.CRITICAL: 8, Severity.HIGH: 6, Severity.MEDIUM: 5, Severity.LOW: 2}
_WATCH_POINTS = 2
_REPAIRED_POINTS = 1
_AGEING_POINTS = ((2.0, 4), (1.0, 3), (0.5, 1))
"""By mean ageing rate. At 1 the insulation lasts about 20 years, and at 0.5 about 40."""
_AGE_POINTS = ((30, 2), (20, 1))
"""By years in service."""
_LEAST_AVAILABILITY = 0.5

_Reason = tuple[int, str]


@dataclass(frozen=True)
class RankedUnit:
    condition: AssetCondition
    period: AssetPeriod
    condition_points: int
    ageing_points: int
    is_unseen: bool
    """Too little is known of it for a low priority to mean that it is well."""
    reasons: list[str]

    @property
    def priority(self) -> float:
        factor = CRITICALITY_FACTORS[self.condition.nameplate.criticality]
        return (self.condition_points + self.ageing_points) * factor

    @property
    def advice(self) -> str:
        if self.condition_points > _WATCH_POINTS:
            return "Inspect and repair"
        if self.ageing_points > _WATCH_POINTS:
            return "Relieve its load, or plan to replace it"
        if self.is_unseen and _is_commissioning(self.condition):
            return "Let its commissioning finish"
        if self.is_unseen:
            return "Restore its monitoring"
        return "Look at it on the next visit" if self.priority else "No action"


def rank_units(fleet: FleetPeriod) -> list[RankedUnit]:
    """Return every unit, the highest priority first."""
    unlike = hotter_than_like_units(fleet.conditions.values())
    units = (
        _assess(condition, fleet.of(asset), unlike.get(asset))
        for asset, condition in fleet.conditions.items()
    )
    return sorted(units, key=lambda u: (-u.priority, not u.is_unseen, u.condition.asset))


def _assess(condition: AssetCondition, period: AssetPeriod, unlike: str | None) -> RankedUnit:
    of_condition = sorted(set(_condition_reasons(condition, period, unlike)), reverse=True)
    of_ageing = sorted(_ageing_reasons(condition, period), reverse=True)
    unseen = list(_unseen_reasons(condition, period))
    return RankedUnit(
        condition,
        period,
        max((points for points, _ in of_condition), default=0),
        max((points for points, _ in of_ageing), default=0),
        bool(unseen),
        [text for _, text in (*of_condition, *of_ageing)] + unseen,
    )


def _condition_reasons(
    condition: AssetCondition, period: AssetPeriod, unlike: str | None
) -> Iterator[_Reason]:
    for alarm in condition.alarms:
        if alarm.category is not Category.TRANSFORMER:
            continue
        since = f"{alarm.raised:%Y-%m-%d}"
        if alarm.active:
            yield _ALARM_POINTS[alarm.severity], f"Since {since}: {alarm.evidence.summary}"
        else:
            words = meaning_of(alarm.condition).words
            yield _WATCH_POINTS, f"{words}: raised on {since} and gone, with no finding yet."
    for alert in period.incidents.values():
        if alert.finding and is_fault(alert.finding):
            found = alert.finding.replace("_", " ")
            yield _REPAIRED_POINTS, f"The crew found {found} on {alert.time:%Y-%m-%d}."
    if unlike:
        yield _WATCH_POINTS, unlike


def _ageing_reasons(condition: AssetCondition, period: AssetPeriod) -> Iterator[_Reason]:
    rate = period.mean_ageing_rate or 0.0
    if points := next((points for least, points in _AGEING_POINTS if rate >= least), 0):
        yield points, f"Its insulation aged at {rate:.1f} times the rated pace in this period."
    if installed := condition.nameplate.installed:
        years = period.period.end.year - installed
        if points := next((points for least, points in _AGE_POINTS if years >= least), 0):
            yield points, f"It has been in service for {years} years."


def _is_commissioning(condition: AssetCondition) -> bool:
    """Tell whether all its sensors work, and a baseline is still learning from them."""
    is_learning = any(one.progress < 1 and not one.stale for one in condition.baselines)
    return is_learning and all(sensor.status == "ok" for sensor in condition.sensors)


def _unseen_reasons(condition: AssetCondition, period: AssetPeriod) -> Iterator[str]:
    if condition.health == "unknown":
        yield f"Its present health is unknown. {condition.reason}".rstrip()
    if period.availability is not None and period.availability < _LEAST_AVAILABILITY:
        yield f"Only {period.availability:.0%} of its hours in service have data."
