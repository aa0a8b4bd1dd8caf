"""Votes on the fixed limits: winding temperatures, overload, and a site's limits on indicators."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import isnan

from coilwatch.schema.conditions import (
    INDICATOR_LIMIT,
    OVERLOAD,
    SENSOR_DEAD,
    WINDING_HOT,
)
from coilwatch.schema.verdicts import NORMAL, UNKNOWN
from coilwatch.signals.captures import stable_id
from coilwatch.signals.readings import Reading
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import votes
from coilwatch_alerting.handlers.evidence import listed, summarise
from coilwatch_alerting.rules.clocks import Timing
from coilwatch_alerting.rules.debounce import Rule
from coilwatch_alerting.rules.limits import HYSTERESIS_K, OVERLOAD_LASTS_NS, OVERLOAD_PU, limited
from coilwatch_alerting.rules.policy import READING_RULE
from coilwatch_alerting.rules.readings import AMBIENT, LOAD, VOLTAGE, probe_name
from coilwatch_alerting.rules.voting import Vote, detector_key
from coilwatch_alerting.state import Asset

_PROBE_CHECK, _LOAD_LIMIT = "probe", "the limit"
_SENSOR_OF_FIELD = {
    "load_pu": LOAD,
    "currents_a": LOAD,
    "voltage_pu": VOLTAGE,
    "voltages_v": VOLTAGE,
    "ambient_c": AMBIENT,
}


def check_reading(
    asset: Asset, reading: Reading, believed_c: Mapping[str, float], now_ns: int
) -> None:
    """Vote on a live reading. `believed_c` holds the probes that are not broken."""
    if reading.load_pu is not None:
        _check_load(asset, reading, reading.load_pu, now_ns)
    is_cool = max(believed_c.values(), default=0) < asset.policy.temperature_limits_c[WINDING_HOT]
    is_whole = len(believed_c) == len(reading.temperatures_c) and not isnan(reading.ambient_c or 0)
    debouncer = asset.state.debouncer
    if not is_cool or debouncer.follows(asset.policy.temperature_limits_c):
        for place, degrees in believed_c.items():
            _check_temperature(asset, reading, place, degrees, now_ns)
    if not is_whole or reading.dropped or debouncer.follows([SENSOR_DEAD]):
        for sensor, problem in _problems(reading, believed_c).items():
            label = SENSOR_DEAD if problem else NORMAL
            _cast(asset, reading, _PROBE_CHECK, sensor, label, f"{sensor}, {problem}", now_ns)


def check_indicators(
    asset: Asset,
    values: Mapping[str, float | None],
    on: Vote,
    rule: Rule,
    now_ns: int,
    window: Window | None = None,
) -> None:
    """Vote on the site's limits. `on` gives the subject, sensors, time and basis."""
    applied, passed = list(limited(asset.policy.limits, values)), []
    for limit, name, value in applied:
        if limit.pattern not in asset.state.limits_applied:
            asset.state.limits_applied.append(limit.pattern)
        if limit.is_passed_by(value):
            passed.append(
                f"{name} is {value:.4g}, {'above' if limit.is_upper else 'below'} {limit.value:g}"
            )
    if applied:
        vote = replace(on, voter="the site's limit", label=INDICATOR_LIMIT if passed else NORMAL)
        votes.cast(
            asset, vote, rule, now_ns, partial(summarise, vote.label, listed(passed)), window
        )


def reading_id(reading: Reading) -> str:
    return stable_id(reading.time_ns, reading.load_pu, *reading.temperatures_c.items())


def _check_temperature(
    asset: Asset, reading: Reading, place: str, degrees: float, now_ns: int
) -> None:
    probe = probe_name(place)
    for condition, limit_c in asset.policy.temperature_limits_c.items():
        is_found = asset.state.debouncer.has_found(condition, detector_key(condition, probe))
        label = condition if degrees >= limit_c - HYSTERESIS_K * is_found else NORMAL
        insulation = asset.policy.nameplate.insulation_class
        detail = f"{degrees:.0f} °C at {place}, against {limit_c:g} °C for class {insulation}"
        _cast(asset, reading, condition, probe, label, detail, now_ns, limit_c)


def _check_load(asset: Asset, reading: Reading, load_pu: float, now_ns: int) -> None:
    state, time_ns = asset.state, reading.time_ns
    since_ns = min(state.overloaded_since_ns or time_ns, time_ns)
    if asset.timing is Timing.OUT_OF_ORDER:
        since_ns = time_ns
    else:
        state.overloaded_since_ns = since_ns if load_pu > OVERLOAD_PU else None
    if load_pu <= OVERLOAD_PU and not state.debouncer.follows([OVERLOAD]):
        return
    has_lasted = load_pu > OVERLOAD_PU and time_ns - since_ns >= OVERLOAD_LASTS_NS
    is_found = state.debouncer.has_found(OVERLOAD, detector_key(_LOAD_LIMIT, LOAD))
    label = NORMAL if load_pu <= 1 else OVERLOAD if has_lasted or is_found else UNKNOWN
    _cast(asset, reading, _LOAD_LIMIT, LOAD, label, f"{load_pu:.0%} of the rated current", now_ns)


def _problems(reading: Reading, believed_c: Mapping[str, float]) -> dict[str, str]:
    """By sensor: what is wrong with its value, or nothing."""
    problems = {_SENSOR_OF_FIELD.get(name, name): "" for name in reading.quantities}
    problems |= {_SENSOR_OF_FIELD.get(name, name): why for name, why in reading.dropped.items()}
    measured = {probe_name(p): c for p, c in reading.temperatures_c.items() if p not in believed_c}
    if reading.ambient_c is not None and isnan(reading.ambient_c):
        measured[AMBIENT] = reading.ambient_c
    problems |= dict.fromkeys(map(probe_name, believed_c), "")
    for name, degrees in measured.items():
        problems[name] = "which gives no value" if isnan(degrees) else f"which reads {degrees:g} °C"
    return problems


def _cast(
    asset: Asset,
    reading: Reading,
    voter: str,
    sensor: str,
    label: str,
    detail: str,
    now_ns: int,
    limit_c: float | None = None,
) -> None:
    vote = Vote(voter, sensor, frozenset({sensor}), label, reading.time_ns, reading_id(reading))
    votes.cast(asset, vote, READING_RULE, now_ns, partial(summarise, label, detail, limit_c))
