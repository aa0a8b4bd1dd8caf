"""What the passing of time alone does: shelves end, alarms go stale, and silence is noticed."""

from coilwatch.schema.conditions import CLOCK_WRONG, SENSOR_SILENT
from coilwatch.schema.documents import utc
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.alarms.lifecycle import Change
from coilwatch_alerting.handlers import monitoring, trends
from coilwatch_alerting.rules.silence import Cadence
from coilwatch_alerting.state import Asset

EVERY_SENSOR = "every sensor"
"""Is named as silent on an asset that should report, and of which no sensor is known."""


def on_tick(asset: Asset, now_ns: int, caught_up: bool = True) -> None:
    """Act on the time. Behind a backlog data goes stale too, but no sensor is called silent."""
    for alarm in list(asset.state.incidents.alarms.values()):
        monitoring.record(asset, lifecycle.expire(alarm, utc(now_ns)), now_ns)
    _mark_stale(asset, now_ns)
    monitoring.track(asset, CLOCK_WRONG, _badly_timed(asset), now_ns)
    if caught_up:
        monitoring.track(asset, SENSOR_SILENT, _silent(asset, now_ns), now_ns)
        trends.close_finished(asset, now_ns)
        doubts = asset.state.debouncer.doubts
        for key in [key for key, doubt in doubts.items() if not asset.is_current(*doubt, now_ns)]:
            del doubts[key]


def _mark_stale(asset: Asset, now_ns: int) -> None:
    for condition, detections in asset.state.debouncer.detections.items():
        stale = not any(
            asset.is_current(detection.judged_ns, detection.sensors, now_ns)
            for detection in detections.values()
        )
        if (active := asset.state.incidents.active(condition)) and active.stale != stale:
            monitoring.record(asset, [Change(lifecycle.amend(active, stale=stale), None)], now_ns)


def _silent(asset: Asset, now_ns: int) -> list[str]:
    state, stated_s = asset.state, asset.policy.cadence_s
    if state.awaited_since_ns and not state.sensors:
        unheard = Cadence(state.awaited_since_ns, state.awaited_since_ns)
        return [EVERY_SENSOR] if unheard.is_silent(now_ns, stated_s) else []
    return [name for name, s in state.sensors.items() if s.cadence.is_silent(now_ns, stated_s)]


def _badly_timed(asset: Asset) -> list[str]:
    state = asset.state
    names = {
        name for name, s in state.sensors.items() if s.clock.needs_attention(s.cadence.heard_ns)
    }
    for layout in state.layouts.values():
        if layout.clock.needs_attention(layout.heard_ns):
            names.update(layout.sensors)
    return list(names)
