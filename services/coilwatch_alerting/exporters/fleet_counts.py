"""Counts a partition's assets by what is true of them. Nothing that a sender names is kept."""

from collections import Counter
from dataclasses import dataclass, field

from coilwatch.schema.alarms import Health, State, is_system_asset
from coilwatch.schema.conditions import ABNORMAL_CHANGE, Category, Severity
from coilwatch.schema.thermal_status import ThermalStatus
from coilwatch.thermal.ageing import CLASS_TEMPERATURE_C
from coilwatch_alerting.condition_record import current_temperatures_c
from coilwatch_alerting.handlers import thermal
from coilwatch_alerting.health import current_value, health_of, is_stale
from coilwatch_alerting.rules.readings import LOAD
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
    watch_list: int = 0
    thermal: list[ThermalStatus] = field(default_factory=list)
    """This and the next three hold only what is recent, from assets in service."""
    scores: list[float] = field(default_factory=list)
    loads_pu: list[float] = field(default_factory=list)
    margins_k: list[float] = field(default_factory=list)
    """From an asset's hottest winding up to its insulation class's temperature."""

    def add(self, asset: Asset, now_ns: int) -> None:
        for alarm in asset.state.incidents.alarms.values():
            self.alarms[alarm.category, alarm.severity, alarm.state] += 1
            if alarm.active and not alarm.out_of_service:
                self.conditions[alarm.category, alarm.condition] += 1
                self.stale_alarms += alarm.stale
        if is_system_asset(asset.name):
            return
        self.health[health_of(asset, now_ns)] += 1
        self.heard[_last_heard(asset, now_ns)] += 1
        self.baselines[_baseline_status(asset)] += 1
        if not asset.state.out_of_service:
            self._add_values(asset, now_ns)

    def _add_values(self, asset: Asset, now_ns: int) -> None:
        state = asset.state
        self.watch_list += state.incidents.on_watch_list
        self.scores += [
            status.score
            for id_, status in state.baselines.items()
            if status.progress >= 1 and not is_stale(asset, state.layouts.get(id_), status, now_ns)
        ]
        if (load_pu := current_value(asset, LOAD, now_ns)) is not None:
            self.loads_pu.append(load_pu)
        if temperatures_c := current_temperatures_c(asset, now_ns):
            limit_c = CLASS_TEMPERATURE_C[asset.policy.nameplate.insulation_class]
            self.margins_k.append(limit_c - max(temperatures_c.values()))
            # By its probes, since the status itself is renewed only every ten minutes.
            self.thermal += filter(None, [thermal.status(asset)])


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
