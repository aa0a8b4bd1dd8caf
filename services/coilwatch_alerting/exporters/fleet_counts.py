"""Counts a partition's assets by what is true of them. Nothing that a sender names is kept."""

from collections import Counter
from dataclasses import dataclass, field

from coilwatch.schema.alarms import SYSTEM_ASSET, Health, State
from coilwatch.schema.conditions import ABNORMAL_CHANGE, Category, Severity
from coilwatch_alerting.rules.limits import CLASS_TEMPERATURE_C
from coilwatch_alerting.state import Asset

BASELINE_STATUSES = ("departed", "commissioning", "commissioned", "none")
"""An asset with several layouts counts under the first that applies to any of them."""
_HEARD_WITHIN_S = {"minute": 60, "hour": 3_600, "day": 86_400}
HEARD = (*_HEARD_WITHIN_S, "longer", "never")


@dataclass
class FleetCounts:
    health: Counter[Health] = field(default_factory=Counter)
    heard: Counter[str] = field(default_factory=Counter)
    baselines: Counter[str] = field(default_factory=Counter)
    alarms: Counter[tuple[Category, Severity, State]] = field(default_factory=Counter)
    conditions: Counter[tuple[Category, str]] = field(default_factory=Counter)
    """Those that are present on an asset in service, shelved or not."""
    stale_alarms: int = 0
    scores: list[float] = field(default_factory=list)
    """This and the next two hold only what is recent, from assets in service."""
    loads_pu: list[float] = field(default_factory=list)
    margins_k: list[float] = field(default_factory=list)
    """From an asset's hottest winding up to its insulation class's temperature."""

    def add(self, asset: Asset, now_ns: int) -> None:
        for alarm in asset.state.incidents.alarms.values():
            self.alarms[alarm.category, alarm.severity, alarm.state] += 1
            if alarm.active and not alarm.out_of_service:
                self.conditions[alarm.category, alarm.condition] += 1
                self.stale_alarms += alarm.stale
        if asset.name == SYSTEM_ASSET:
            return
        self.health[asset.health(now_ns)] += 1
        self.heard[_last_heard(asset, now_ns)] += 1
        self.baselines[_baseline_status(asset)] += 1
        if not asset.state.out_of_service:
            self._add_values(asset, now_ns)

    def _add_values(self, asset: Asset, now_ns: int) -> None:
        if not asset.is_quiet(asset.state.judged_ns, now_ns):
            self.scores += [b.score for b in asset.state.baselines.values() if b.progress >= 1]
        if (load_pu := _recent(asset, "load", now_ns)) is not None:
            self.loads_pu.append(load_pu)
        if (hottest_c := _recent(asset, "temperature", now_ns)) is not None:
            limit_c = CLASS_TEMPERATURE_C[asset.policy.nameplate.insulation_class]
            self.margins_k.append(limit_c - hottest_c)


def _last_heard(asset: Asset, now_ns: int) -> str:
    if (heard_ns := asset.heard_ns) is None:
        return "never"
    age_s = (now_ns - heard_ns) / 1e9
    return next((name for name, most_s in _HEARD_WITHIN_S.items() if age_s <= most_s), "longer")


def _baseline_status(asset: Asset) -> str:
    baselines = asset.state.baselines.values()
    if any(baseline.label == ABNORMAL_CHANGE for baseline in baselines):
        return "departed"
    if any(baseline.progress < 1 for baseline in baselines):
        return "commissioning"
    return "commissioned" if baselines else "none"


def _recent(asset: Asset, quantity: str, now_ns: int) -> float | None:
    """Return the newest reading, unless its sensor is overdue. Backfill may have come after it."""
    cadence, series = asset.state.cadences.get(quantity), asset.state.readings.series.get(quantity)
    if not (cadence and series):
        return None
    is_overdue = now_ns - cadence.heard_ns > cadence.patience_ns(asset.policy.cadence_s)
    return None if is_overdue else max(series)[1]
