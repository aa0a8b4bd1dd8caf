"""Puts the fleet in order of its need of attention."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from coilwatch.baseline.peer_comparison import Outlier, rank_units
from coilwatch.schema.alarms import Alarm, AssetCondition, State, is_system_asset
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.conditions import Category, Severity
from coilwatch.schema.verdicts import DE_ENERGISED, TRANSIENT
from coilwatch_console.store.heartbeats import PipelineHealth

_UNSTEADY = (DE_ENERGISED, TRANSIENT)


@dataclass(frozen=True)
class FleetRow:
    """One asset's row in the fleet."""

    condition: AssetCondition
    alarms: list[Alarm]
    """Of the transformer itself, the most urgent first."""
    watched: bool
    """False while alerting gives no sign of life for it, or is far behind."""
    outlier: Outlier | None

    @property
    def score(self) -> float | None:
        """Its worst baseline's, if any could judge lately."""
        judged = (b.score for b in self.condition.baselines if b.score > 0 and not b.stale)
        return max(judged, default=None)

    @property
    def commissioning(self) -> BaselineStatus | None:
        learning = (status for status in self.condition.baselines if status.progress < 1)
        return min(learning, key=lambda status: status.progress, default=None)

    @property
    def live_alarm(self) -> Alarm | None:
        return next(
            (alarm for alarm in self.alarms if is_live(alarm) and not alarm.is_advisory), None
        )

    @property
    def is_impaired(self) -> bool:
        return any(a.active and a.category is Category.MONITORING for a in self.condition.alarms)

    @property
    def status(self) -> str:
        """The condition's health, but never `normal` on the word of a dead or lagging pipeline."""
        health = self.condition.health
        if health == "alarm":
            return health if self.live_alarm else "shelved"
        return health if self.watched or health == "out_of_service" else "not_watched"


def is_live(alarm: Alarm) -> bool:
    """Tell whether its condition is present, and no one has put it aside."""
    return alarm.state in (State.UNACKNOWLEDGED, State.ACKNOWLEDGED)


def urgency(alarm: Alarm) -> tuple[bool, int, int, float]:
    """Order alarms: present ones first, then by severity, then unacknowledged, then oldest."""
    severity, state = list(Severity).index(alarm.severity), list(State).index(alarm.state)
    return not is_live(alarm), severity, state, alarm.raised.timestamp()


def fleet_row(
    condition: AssetCondition, pipeline: PipelineHealth, outlier: Outlier | None
) -> FleetRow:
    own = (alarm for alarm in condition.alarms if alarm.category is Category.TRANSFORMER)
    return FleetRow(condition, sorted(own, key=urgency), pipeline.watches(condition.asset), outlier)


def rank_fleet(
    conditions: Iterable[AssetCondition], pipeline: PipelineHealth, outliers: Mapping[str, Outlier]
) -> list[FleetRow]:
    transformers = (condition for condition in conditions if not is_system_asset(condition.asset))
    return sorted((fleet_row(c, pipeline, outliers.get(c.asset)) for c in transformers), key=_need)


def other_alarms(conditions: Iterable[AssetCondition]) -> list[tuple[AssetCondition, Alarm]]:
    """Return the monitoring and test alarms, which say nothing against a transformer."""
    found = [(c, a) for c in conditions for a in c.alarms if a.category is not Category.TRANSFORMER]
    return sorted(found, key=lambda pair: urgency(pair[1]))


def rank_like_units(
    conditions: Iterable[AssetCondition], indicators: Mapping[str, Mapping[str, float]]
) -> dict[str, Outlier]:
    """Compare the running units of each design. The oddest of all comes first."""
    designs: dict[str, dict[str, Mapping[str, float]]] = {}
    for condition in conditions:
        is_steady = not any(b.stale or b.label in _UNSTEADY for b in condition.baselines)
        if is_steady and condition.health != "out_of_service" and condition.asset in indicators:
            units = designs.setdefault(condition.nameplate.design, {})
            units[condition.asset] = indicators[condition.asset]
    found = (outlier for units in designs.values() for outlier in rank_units(units))
    return {outlier.name: outlier for outlier in sorted(found, key=lambda one: -one.score)}


def _need(row: FleetRow) -> tuple[int, tuple[float, ...], str]:
    asset, score = row.condition.asset, row.score or 0.0
    oddness = row.outlier.score if row.outlier else 0.0
    if row.status == "out_of_service":
        return 4, (), asset
    if row.alarms:
        return 0, urgency(row.alarms[0]), asset
    if max(score, oddness) >= 1:
        return 1, (-max(score, oddness),), asset
    # Below the threshold a score is noise, and would shuffle the rows under the operator's hand.
    return (3 if row.status == "normal" and not row.is_impaired else 2), (), asset
