"""An asset's health. `normal` is a claim: it needs valid data that is current, and no doubt."""

from collections.abc import Iterator

from coilwatch.schema.alarms import Health, Opinion, place_of_probe
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.conditions import Category, meaning_of
from coilwatch.schema.documents import unix_ns
from coilwatch.schema.verdicts import BAD_DATA, DE_ENERGISED, NORMAL, TRANSIENT, UNKNOWN
from coilwatch_alerting.state import Asset, Layout

Verdict = Opinion | BaselineStatus

_UNDECIDED_BECAUSE = {
    BAD_DATA: "Its waveform sensors give no valid signal.",
    DE_ENERGISED: "It seems to be switched off.",
    TRANSIENT: "Its latest waveforms show a transient, such as inrush.",
}


def health_of(asset: Asset, now_ns: int) -> Health:
    if asset.state.out_of_service:
        return "out_of_service"
    if asset.state.incidents.transformer_in_alarm:
        return "alarm"
    return "unknown" if why_not_normal(asset, now_ns) else "normal"


def why_not_normal(asset: Asset, now_ns: int) -> str:
    """Return a sentence, or nothing if an asset with no alarm is `normal`.

    An asset with waveform sensors needs a verdict on them: cool windings say nothing of an arc.
    """
    state = asset.state
    if not state.sensors:
        return "No live data has come."
    if any(asset.is_current(*doubt, now_ns) for doubt in state.debouncer.doubts.values()):
        return "The latest data points to a fault, which is not confirmed."
    if any(asset.is_current(state.sensors[p].taken_ns, [p], now_ns) for p in state.readings.jumps):
        return "A temperature has jumped as that of a broken probe would."
    live = {id_: one for id_, one in state.layouts.items() if is_live(asset, one)}
    if not live:
        probes = (name for name in state.sensors if place_of_probe(name))
        if any(sensor_status(asset, probe, now_ns) == "ok" for probe in probes):
            return ""
        return "No valid winding temperature is current."
    labels = {
        verdict.label
        for id_, layout in live.items()
        if not layout.clock.is_wrong
        for verdict in verdicts_on(asset, id_)
        if not is_stale(asset, layout, verdict, now_ns)
    }
    if NORMAL in labels:
        return ""
    if not labels:
        return "No verdict on its waveforms is current."
    opinions = (opinion for layout in live.values() for opinion in layout.opinions.values())
    if labels == {UNKNOWN} and any(opinion.awaits_reference for opinion in opinions):
        return "A healthy reference is awaited: the baseline is still being commissioned."
    reasons = (words for label, words in _UNDECIDED_BECAUSE.items() if label in labels)
    return next(reasons, "No detector could call its latest waveforms normal.")


def is_live(asset: Asset, layout: Layout) -> bool:
    """Tell whether a layout has had more than backfill."""
    return any(name in asset.state.sensors for name in layout.sensors)


def verdicts_on(asset: Asset, layout_id: str) -> Iterator[Verdict]:
    yield from asset.state.layouts[layout_id].opinions.values()
    if status := asset.state.baselines.get(layout_id):
        yield status


def is_stale(asset: Asset, layout: Layout | None, verdict: Verdict, now_ns: int) -> bool:
    if layout is None or verdict.time is None:
        return True
    is_current = asset.is_current(unix_ns(verdict.time), layout.sensors, now_ns)
    return not is_current or has_missed_data(layout, verdict)


def has_missed_data(layout: Layout, verdict: Verdict) -> bool:
    return verdict.time is None or unix_ns(verdict.time) < layout.ballot_ns


def current_value(asset: Asset, name: str, now_ns: int) -> float | None:
    """Return a reading's latest value, unless it is too old to describe the asset."""
    sensor = asset.state.sensors.get(name)
    return sensor.value if sensor and asset.is_recent(sensor.taken_ns, [name], now_ns) else None


def sensor_status(asset: Asset, name: str, now_ns: int) -> str:
    """Return one of the statuses of `SensorStatus`."""
    state = asset.state
    sensor = state.sensors[name]
    patience_ns = sensor.cadence.patience_ns(asset.policy.cadence_s)
    if (
        now_ns - sensor.cadence.heard_ns > patience_ns
        or sensor.cadence.heard_ns < state.returned_ns
    ):
        return "overdue"
    is_old = now_ns - sensor.taken_ns > patience_ns or sensor.taken_ns < state.returned_ns
    layouts = (layout for layout in state.layouts.values() if name in layout.sensors)
    if is_old or sensor.is_redated or any(layout.clock.is_wrong for layout in layouts):
        return "late"
    if place_of_probe(name) and sensor.value is None:
        return "faulty"
    for condition, detections in state.debouncer.detections.items():
        if meaning_of(condition).category is Category.MONITORING:
            alarm = state.incidents.active(condition)
            named = [one.sensors for one in detections.values() if one.sensors]
            if any(
                name in sensors for sensors in named or [alarm.evidence.sensors if alarm else []]
            ):
                return "faulty"
    return "ok"
