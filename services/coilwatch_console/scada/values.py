"""Turns what the console knows into the value and the quality of each SCADA point."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from coilwatch.schema import topics
from coilwatch.schema.alarms import (
    Alarm,
    AssetCondition,
    SensorStatus,
    is_system_asset,
    place_of_probe,
)
from coilwatch.schema.conditions import Category
from coilwatch.schema.faults import is_live
from coilwatch_console.scada.points import (
    CONDITION_BITS,
    HEALTH_CODES,
    OTHER_CONDITION_BIT,
    PROBE_FOLDER,
    SEVERITY_CODES,
    PointValue,
    Quality,
)
from coilwatch_console.store.fleet_row import is_past_hot_spot
from coilwatch_console.store.read_model import ReadModel

Values = dict[str, PointValue]
"""By the name of the point."""

_THERMAL_LAG = timedelta(hours=2)
"""The thermal model judges about every ten minutes, and bridges gaps of up to 90."""
_DATED_ON_ARRIVAL = timedelta(seconds=10)
_READINGS = {"Load": "load", "Voltage": "voltage", "Ambient": "ambient"}
_THERMAL = {
    "HotSpot": "hot_spot_c",
    "AgeingRate": "ageing_rate",
    "LifeUsed": "life_used_h",
    "SpareLoad": "spare_load_pu",
}
_NO_DATA = PointValue(None, Quality.NO_DATA)


def is_loaded(view: ReadModel) -> bool:
    return topics.CONDITION not in view.loading


def transformers(view: ReadModel) -> list[AssetCondition]:
    return [one for asset, one in view.conditions.items() if not is_system_asset(asset)]


def probes_of(condition: AssetCondition) -> dict[str, SensorStatus]:
    """Return the winding probes, by place."""
    return {place: one for one in condition.sensors if (place := place_of_probe(one.name))}


def asset_values(condition: AssetCondition, watched: bool) -> Values:
    """`watched` says that alerting is alive and keeps up. Without it, every point is bad."""
    sensors = {sensor.name: sensor for sensor in condition.sensors}
    probes = {PROBE_FOLDER + place: _reading(one) for place, one in probes_of(condition).items()}
    hottest = _hottest(probes.values())
    values = {
        **_alarm_values(condition),
        "Score": _score(condition),
        **{point: _reading(sensors.get(name)) for point, name in _READINGS.items()},
        "HottestWinding": hottest,
        **{point: _thermal(condition, field, hottest) for point, field in _THERMAL.items()},
        **probes,
    }
    if not watched:
        return _marked(values, Quality.NOT_WATCHED)
    if condition.health == "out_of_service":
        health = replace(values["Health"], quality=Quality.GOOD)
        return _marked(values, Quality.OUT_OF_SERVICE) | {"Health": health}
    return values


def system_values(view: ReadModel, now: datetime) -> Values:
    watching = is_loaded(view) and view.heartbeats.health(now).watches_all
    own = [
        a for asset, one in view.conditions.items() if is_system_asset(asset) for a in one.alarms
    ]
    reported = Quality.GOOD if watching else Quality.NOT_WATCHED
    return {
        "Watching": PointValue(watching, Quality.GOOD, now),
        "SystemAlarms": PointValue(len(_present(own, Category.MONITORING)), reported, now),
        "TestAlarm": PointValue(bool(_present(own, Category.TEST)), reported, now),
        "Assets": PointValue(len(transformers(view)), reported, now),
        "Clock": PointValue(int(now.timestamp()), Quality.GOOD, now),
    }


def _alarm_values(condition: AssetCondition) -> Values:
    alarms = [a for a in _present(condition.alarms, Category.TRANSFORMER) if not a.is_advisory]
    gravest = max(alarms, key=lambda alarm: SEVERITY_CODES[alarm.severity], default=None)
    paging = (a for a in condition.alarms if a.pages and a.category is Category.TRANSFORMER)
    is_heard = any(sensor.status == "ok" for sensor in condition.sensors)
    if alarms:
        # A client drops a bad value, and silence must not take an alarm off its screen.
        is_confirmed = is_heard and not all(alarm.stale for alarm in alarms)
        quality = Quality.GOOD if is_confirmed else Quality.UNCERTAIN
    elif not is_heard:
        quality = _unheard_quality(condition.sensors)
    else:
        quality = Quality.UNCERTAIN if condition.health == "unknown" else Quality.GOOD
    judged = {
        "Health": HEALTH_CODES[condition.health],
        "Alarm": bool(alarms),
        "Severity": SEVERITY_CODES[gravest.severity] if gravest else 0,
        "WatchList": condition.watch_list,
        "Conditions": sum({1 << _bit_of(alarm.condition) for alarm in alarms}),
    }
    known_without_data: dict[str, float | str] = {
        "Unacknowledged": sum(not alarm.acknowledged for alarm in paging),
        "MonitoringAlarms": len(_present(condition.alarms, Category.MONITORING)),
        "TestAlarm": bool(_present(condition.alarms, Category.TEST)),
        "Summary": gravest.evidence.summary if gravest else condition.reason,
    }
    taken = condition.taken
    return {
        **{name: PointValue(value, quality, taken) for name, value in judged.items()},
        **{n: PointValue(v, Quality.GOOD, condition.time) for n, v in known_without_data.items()},
        "DataTime": PointValue(int(taken.timestamp()), Quality.GOOD, taken) if taken else _NO_DATA,
    }


def _unheard_quality(sensors: Sequence[SensorStatus]) -> Quality:
    """Say why no sensor gives good data."""
    if any(map(_has_wrong_clock, sensors)):
        return Quality.UNCERTAIN
    is_faulty = any(sensor.status == "faulty" for sensor in sensors)
    return Quality.SENSOR_FAULT if is_faulty else Quality.STALE


def _has_wrong_clock(sensor: SensorStatus) -> bool:
    """Its data comes, and alerting dates it by its arrival. It may be old, but it raises alarms."""
    if sensor.status != "late" or sensor.taken is None:
        return False
    return sensor.heard - sensor.taken < _DATED_ON_ARRIVAL


def _present(alarms: Sequence[Alarm], category: Category) -> list[Alarm]:
    return [alarm for alarm in alarms if alarm.category is category and is_live(alarm)]


def _bit_of(condition: str) -> int:
    return CONDITION_BITS.index(condition) if condition in CONDITION_BITS else OTHER_CONDITION_BIT


def _score(condition: AssetCondition) -> PointValue:
    scored = [status for status in condition.baselines if status.score > 0]
    if current := [status for status in scored if not status.stale]:
        worst = max(current, key=lambda status: status.score)
        return PointValue(worst.score, Quality.GOOD, worst.time)
    return PointValue(None, Quality.STALE) if scored else _NO_DATA


def _reading(sensor: SensorStatus | None) -> PointValue:
    if sensor is None:
        return _NO_DATA
    if sensor.status == "ok":
        is_valid = sensor.value is not None
        return PointValue(sensor.value, Quality.GOOD, sensor.taken) if is_valid else _NO_DATA
    if _has_wrong_clock(sensor) and sensor.value is not None:
        return PointValue(sensor.value, Quality.UNCERTAIN, sensor.taken)
    quality = Quality.SENSOR_FAULT if sensor.status == "faulty" else Quality.STALE
    return PointValue(None, quality, sensor.taken)


def _hottest(probes: Iterable[PointValue]) -> PointValue:
    """The highest of some windings is uncertain: the probe that is missing may be hotter."""
    every = list(probes)
    if not (valued := [probe for probe in every if probe.value is not None]):
        return every[0] if every else _NO_DATA
    hottest = max(valued, key=lambda probe: float(probe.value or 0))
    is_whole = all(probe.quality is Quality.GOOD for probe in every)
    return hottest if is_whole else replace(hottest, quality=Quality.UNCERTAIN)


def _thermal(condition: AssetCondition, field: str, hottest: PointValue) -> PointValue:
    """The thermal model's figures are as good as the probes that they come from."""
    if condition.thermal is None or (value := getattr(condition.thermal, field)) is None:
        return _NO_DATA
    time = condition.thermal.time
    if hottest.time is None or hottest.time - time > _THERMAL_LAG:
        return PointValue(value, Quality.STALE, time)
    is_overtaken = hottest.quality is Quality.GOOD and is_past_hot_spot(condition)
    return PointValue(value, Quality.UNCERTAIN if is_overtaken else hottest.quality, time)


def _marked(values: Values, quality: Quality) -> Values:
    return {name: replace(value, quality=quality) for name, value in values.items()}
