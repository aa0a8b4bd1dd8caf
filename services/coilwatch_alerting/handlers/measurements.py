"""What one window or one reading does to an asset: the way into every decision.

Both take `now_ns`, and the time at which the record arrived if it has waited since. They leave all
that follows in `asset.pending`. Backfill teaches the detectors and fills the trends, and no more.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite

from coilwatch.schema import trends as series
from coilwatch.schema.conditions import DATA_REFUSED, WINDING_HOT
from coilwatch.schema.documents import utc
from coilwatch.schema.verdicts import DE_ENERGISED, UNKNOWN, Prediction
from coilwatch.signals.readings import Reading
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import (
    baselines,
    evidence,
    limits,
    models,
    monitoring,
    sensor_checks,
    sensors,
    thermal,
    trends,
)
from coilwatch_alerting.health import verdicts_on
from coilwatch_alerting.rules.clocks import Timing
from coilwatch_alerting.rules.policy import READING_RULE
from coilwatch_alerting.rules.readings import AMBIENT, LOAD, VOLTAGE, in_per_unit, probe_name
from coilwatch_alerting.rules.voting import Ballot, Count, Vote, ballot_of, layout_of
from coilwatch_alerting.state import BALLOTS, Asset, Layout

_RECENT_CAPTURES = 32
"""A repeat of an older one is out of order, so it still raises no second alarm."""
_MAX_OPEN_BALLOTS = 256
_ABANDONED_AFTER_NS = 600 * 10**9


def on_window(
    asset: Asset,
    window: Window,
    indicators: dict[str, float],
    predictions: Sequence[Prediction],
    now_ns: int,
    arrived_ns: int | None = None,
) -> None:
    """Take a window, its indicators and what the models said of it."""
    state, arrived_ns = asset.state, arrived_ns or now_ns
    if state.is_repeat(window):
        return
    asset.pending.changed = True
    if (layout := sensors.admit_layout(asset, window.capture, arrived_ns)) is None:
        return
    id_, said = layout_of(window.capture), models.by_model(predictions)
    labels = {model: models.ballot_label(one) for model, one in said.items()}
    count = _count(
        asset, window, sensor_checks.defect_labels(window) | labels, indicators, arrived_ns
    )
    if window.capture.backfill:
        _learn_from_backfill(asset, window, count, now_ns)
        return

    asset.timing = sensors.hear_layout(asset, layout, window.end_ns, arrived_ns)
    if state.out_of_service:
        return
    time_ns = arrived_ns if asset.timing is Timing.WRONG else window.end_ns
    sensor_checks.vote_on_defects(asset, window, count.labels, time_ns, now_ns)
    models.note_opinions(asset, window, said, count.labels, _taken_ns(window, layout))
    try:
        if count.indicators is not None:
            _judge_ballot(asset, window, count.indicators, time_ns, now_ns)
    finally:
        # The models' evidence quotes the baseline, but its failure must not cost their votes.
        models.cast_votes(asset, window, said, count.labels, time_ns, now_ns)
        evidence.release_suspects(asset)
    if count.indicators and not window.defects:
        trends.keep_if_healthy(asset, window, time_ns, {v.label for v in verdicts_on(asset, id_)})


def on_reading(asset: Asset, reading: Reading, now_ns: int, arrived_ns: int | None = None) -> None:
    state, arrived_ns = asset.state, arrived_ns or now_ns
    asset.pending.changed = True
    reading = in_per_unit(reading, asset.policy.nameplate)
    if reading.backfill:
        _import_reading(asset, reading, now_ns)
        return

    reading = sensors.admit_probes(asset, reading, arrived_ns)
    asset.timing = sensors.hear_reading(asset, _sensors_of(reading), reading.time_ns, arrived_ns)
    if asset.timing is Timing.WRONG:
        reading = replace(reading, time_ns=arrived_ns)
    believed_c = state.readings.believed(reading, asset.policy.temperature_limits_c[WINDING_HOT])
    values = _values_of(reading, believed_c)
    if state.readings.holds(reading.time_ns, values):
        return
    state.readings.add(reading.time_ns, values)
    state.readings.add_supply(reading)
    sensors.note_values(asset, values, reading.time_ns, arrived_ns)
    trended = _add_to_trend(asset, reading, believed_c)
    if state.out_of_service:
        return
    limits.check_reading(asset, reading, believed_c, now_ns)
    if asset.policy.limits and values:
        subject, basis = min(values), limits.reading_id(reading)
        on = Vote("", subject, frozenset(values), UNKNOWN, reading.time_ns, basis)
        limits.check_indicators(asset, trended, on, READING_RULE, now_ns)
    if asset.timing is not Timing.OUT_OF_ORDER:
        thermal.on_reading(asset, reading, believed_c, now_ns)


def _count(
    asset: Asset,
    window: Window,
    labels: Mapping[str, str],
    indicators: dict[str, float],
    now_ns: int,
) -> Count:
    """Count a window in its ballot, which stays open until its last window comes."""
    key, next_index, ballots = window.capture.key, asset.state.next_index, asset.parts.of(BALLOTS)
    next_index.pop(key, None)
    next_index[key] = window.index + 1
    while len(next_index) > _RECENT_CAPTURES:
        del next_index[next(iter(next_index))]
    together, ballot = ballot_of(window.capture, window.index), ballots.pop(key, None)
    if not isfinite(sum(indicators.values())):
        indicators = {name: value for name, value in indicators.items() if isfinite(value)}
    if ballot is None or ballot.first_index != together.start:
        for other in [k for k, b in ballots.items() if now_ns - b.heard_ns > _ABANDONED_AFTER_NS]:
            del ballots[other]
        if len(together) == 1:
            return Count(labels, indicators)
        ballot = Ballot(first_index=together.start, heard_ns=now_ns)
    count = ballot.count(window, labels, indicators)
    if count.indicators is None and len(ballots) < _MAX_OPEN_BALLOTS:
        ballots[key] = ballot
    elif count.indicators is None:
        detail = f"it has over {_MAX_OPEN_BALLOTS} unfinished captures, and others are not counted"
        monitoring.report(asset, DATA_REFUSED, detail, now_ns)
    return count


def _judge_ballot(
    asset: Asset, window: Window, indicators: Mapping[str, float], time_ns: int, now_ns: int
) -> None:
    """Let those vote who judge a whole ballot: the baseline, the site's limits and the checks."""
    state, id_ = asset.state, layout_of(window.capture)
    layout = state.layouts[id_]
    newest = state.baselines.get(id_) if asset.timing is Timing.OUT_OF_ORDER else None
    if asset.timing is not Timing.OUT_OF_ORDER:
        length_ns = len(ballot_of(window.capture, window.index)) * (window.end_ns - window.start_ns)
        layout.ballot_ns = _taken_ns(window, layout) - length_ns
    if not indicators:
        return
    baselines.on_ballot(asset, window, indicators, time_ns, now_ns)
    state.baselines[id_].time = utc(_taken_ns(window, layout))
    if asset.policy.limits and all(v.label != DE_ENERGISED for v in verdicts_on(asset, id_)):
        on = Vote("", id_, sensor_checks.valid_sensors(window), UNKNOWN, time_ns, window.id)
        limits.check_indicators(asset, indicators, on, asset.policy.rule, now_ns, window)
    if newest:
        state.baselines[id_] = newest
    else:
        sensor_checks.vote_on_verdicts(asset, window, time_ns, now_ns)


def _taken_ns(window: Window, layout: Layout) -> int:
    """Return the time by which a verdict ages. No wrong clock may make it last longer."""
    return min(window.end_ns, layout.heard_ns)


def _learn_from_backfill(asset: Asset, window: Window, count: Count, now_ns: int) -> None:
    if count.indicators and asset.history.admit(layout_of(window.capture), window.end_ns):
        asset.history.revision += 1
        baselines.on_ballot(asset, window, count.indicators, window.end_ns, now_ns)


def _import_reading(asset: Asset, reading: Reading, now_ns: int) -> None:
    history = asset.history
    are_new = [history.admit(name, reading.time_ns) for name in _sensors_of(reading)]
    if are_new and not any(are_new):
        return
    history.revision += 1
    believed_c = history.readings.believed(reading, asset.policy.temperature_limits_c[WINDING_HOT])
    history.readings.add(reading.time_ns, _values_of(reading, believed_c))
    history.readings.add_supply(reading)
    _add_to_trend(asset, reading, believed_c)
    thermal.on_reading(asset, reading, believed_c, now_ns)


def _sensors_of(reading: Reading) -> list[str]:
    return list(_values_of(reading, reading.temperatures_c))


def _values_of(reading: Reading, believed_c: Mapping[str, float]) -> dict[str, float | None]:
    """By sensor. None stands for a broken probe, or a quantity that has no rating."""
    values = {probe_name(place): believed_c.get(place) for place in reading.temperatures_c}
    if reading.load_pu is not None or reading.currents_a:
        values[LOAD] = reading.load_pu
    if reading.voltage_pu is not None or reading.voltages_v:
        values[VOLTAGE] = reading.voltage_pu
    if reading.ambient_c is not None:
        values[AMBIENT] = reading.ambient_c if isfinite(reading.ambient_c) else None
    return values


def _add_to_trend(
    asset: Asset, reading: Reading, believed_c: Mapping[str, float]
) -> dict[str, float | None]:
    values = {
        series.LOAD: reading.load_pu,
        series.VOLTAGE: reading.voltage_pu,
        series.TEMPERATURE: max(believed_c.values(), default=None),
    }
    trends.add_to_trend(asset, reading.time_ns, values, reading.backfill)
    return values
