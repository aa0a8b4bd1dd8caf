"""Builds an asset's record of the condition topic, in which nothing old passes for current."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from coilwatch.schema.alarms import (
    AssetCondition,
    Opinion,
    SensorStatus,
    is_system_asset,
    place_of_probe,
)
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.documents import utc
from coilwatch_alerting import health
from coilwatch_alerting.handlers import thermal
from coilwatch_alerting.rules.readings import LOAD, VOLTAGE
from coilwatch_alerting.state import Asset

_Verdict = TypeVar("_Verdict", Opinion, BaselineStatus)

_NOT_SEEN_BY = {
    "overdue": "nothing has come from it lately",
    "late": "its data is not dated now",
    "faulty": "its data is not valid",
}


def condition_of(asset: Asset, now_ns: int) -> AssetCondition:
    state, present_health = asset.state, health.health_of(asset, now_ns)
    sensors = [_sensor(asset, name, now_ns) for name in state.sensors]
    baselines = [_dated(asset, id_, status, now_ns) for id_, status in state.baselines.items()]
    thermal_status = thermal.status(asset)
    unseen = [
        *_unseen(asset, sensors, baselines),
        *(thermal_status.blind_spots if thermal_status else ()),
    ]
    return AssetCondition(
        asset=asset.name,
        sequence=state.incidents.sequence,
        time=utc(now_ns),
        health=present_health,
        reason=health.why_not_normal(asset, now_ns) if present_health == "unknown" else "",
        watch_list=state.incidents.on_watch_list,
        cannot_see=[] if is_system_asset(asset.name) else unseen,
        heard=max((sensor.heard for sensor in sensors), default=None),
        taken=max((sensor.taken for sensor in sensors if sensor.taken), default=None),
        nameplate=asset.policy.nameplate,
        alarms=list(state.incidents.alarms.values()),
        models=[
            _dated(asset, id_, opinion, now_ns)
            for id_, layout in state.layouts.items()
            for opinion in layout.opinions.values()
        ],
        baselines=baselines,
        sensors=sensors,
        thermal=thermal_status,
        load_pu=health.current_value(asset, LOAD, now_ns),
        voltage_pu=health.current_value(asset, VOLTAGE, now_ns),
        temperatures_c=current_temperatures_c(asset, now_ns),
        receipts=state.receipts,
        windows=state.windows,
        not_judged=state.not_judged,
    )


def gist_of(asset: Asset, now_ns: int) -> object:
    """Return a value that differs whenever the record must be published at once.

    It covers all that changes by the passing of time alone.
    """
    state = asset.state
    return (
        state.incidents.sequence,
        state.receipts[-1:],
        health.health_of(asset, now_ns),
        [alarm.stale for alarm in state.incidents.alarms.values()],
        [health.sensor_status(asset, name, now_ns) for name in state.sensors],
        [
            health.is_stale(asset, layout, verdict, now_ns)
            for id_, layout in state.layouts.items()
            for verdict in health.verdicts_on(asset, id_)
        ],
    )


def current_temperatures_c(asset: Asset, now_ns: int) -> dict[str, float]:
    """By place."""
    return {
        place: degrees
        for name in asset.state.sensors
        if (place := place_of_probe(name))
        and (degrees := health.current_value(asset, name, now_ns)) is not None
    }


def _dated(asset: Asset, layout_id: str, verdict: _Verdict, now_ns: int) -> _Verdict:
    stale = health.is_stale(asset, asset.state.layouts.get(layout_id), verdict, now_ns)
    return replace(verdict, stale=True) if stale else verdict


def _sensor(asset: Asset, name: str, now_ns: int) -> SensorStatus:
    sensor = asset.state.sensors[name]
    return SensorStatus.model_validate(
        {
            "name": name,
            "status": health.sensor_status(asset, name, now_ns),
            "heard": utc(sensor.cadence.heard_ns),
            "taken": utc(sensor.taken_ns) if sensor.taken_ns else None,
            "value": sensor.value,
        }
    )


def _unseen(
    asset: Asset, sensors: list[SensorStatus], baselines: list[BaselineStatus]
) -> Iterator[str]:
    state = asset.state
    if not any(health.is_live(asset, layout) for layout in state.layouts.values()):
        why = "its waveforms are all history" if state.layouts else "it has no waveform sensor"
        yield f"Discharges, shorted turns and loose parts: {why}."
    if not any(map(place_of_probe, state.sensors)):
        yield "Overheating: it has no winding temperature."
    if LOAD not in state.sensors or state.sensors[LOAD].value is None:
        yield "Overload: it has no load, or currents without a rated current."
    for sensor in sensors:
        if sensor.status != "ok":
            yield f"What {sensor.name} would show: {_NOT_SEEN_BY[sensor.status]}."
    missing = {
        model
        for layout in state.layouts.values()
        for model, opinion in layout.opinions.items()
        if health.has_missed_data(layout, opinion)
    }
    for model in sorted(missing):
        yield f"What the model {model} would find: it has missed the latest data."
    if current := [status for status in baselines if not status.stale]:
        if any(status.progress < 1 for status in current):
            yield "A change from its own past: a baseline is still being commissioned."
        unseen_by_all = set.intersection(*(set(status.cannot_see) for status in current))
        yield from (fault for fault in current[0].cannot_see if fault in unseen_by_all)
    for limit in asset.policy.limits:
        if limit.pattern not in state.limits_applied:
            yield f"The limit on {limit.pattern}: no indicator has had that name."
