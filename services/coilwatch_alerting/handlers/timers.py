"""What the passing of time alone does: shelves end, alarms go stale, and silence is noticed."""

from collections.abc import Sequence

from coilwatch.schema.alarms import Evidence
from coilwatch.schema.conditions import INFERENCE_ABSENT, SENSOR_SILENT, meaning_of
from coilwatch.schema.documents import utc
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.alarms.incidents import Cause
from coilwatch_alerting.alarms.lifecycle import Change
from coilwatch_alerting.handlers import trends
from coilwatch_alerting.state import Asset


def wait(asset: Asset, now_ns: int, caught_up: bool) -> None:
    """Let time pass. Behind a backlog, nothing can be said to be silent."""
    state = asset.state
    for alarm in list(state.incidents.alarms.values()):
        _record(asset, lifecycle.pass_time(alarm, utc(now_ns)), now_ns)
    if not caught_up:
        return
    for condition, witnesses in state.panel.witnesses.items():
        judged_ns = max(witness.judged_at_ns for witness in witnesses.values())
        stale, active = asset.is_quiet(judged_ns, now_ns), state.incidents.active(condition)
        if active and active.stale != stale:
            _record(asset, [Change(lifecycle.amend(active, stale=stale), None)], now_ns)
    if not state.out_of_service:
        stated_s = asset.policy.cadence_s
        silent = [name for name, c in state.cadences.items() if c.is_silent(now_ns, stated_s)]
        _monitor(asset, SENSOR_SILENT, sorted(silent), now_ns)
    if state.trend and now_ns - (asset.heard_ns or 0) > trends.HOUR_NS:
        trends.close_trend(asset)


def note_absent_models(system: Asset, absent: Sequence[str], now_ns: int) -> None:
    if not system.state.out_of_service:
        _monitor(system, INFERENCE_ABSENT, sorted(absent), now_ns)


def _monitor(asset: Asset, condition: str, failing: list[str], now_ns: int) -> None:
    """Keep one monitoring incident active for as long as anything is failing."""
    incidents = asset.state.incidents
    active = incidents.active(condition)
    if failing == (active.evidence.sensors if active else []):
        return
    if active and not failing:
        _record(asset, lifecycle.clear(active, utc(now_ns)), now_ns)
        return
    meaning, cause = meaning_of(condition), _cause(asset, now_ns)
    evidence = Evidence(
        summary=f"{meaning.words}: {', '.join(failing)}.",
        sensors=failing,
        confirm_with=list(meaning.confirm_with),
    )
    alarm, incident = incidents.alarms.get(condition), cause.incident_id(condition)
    changes = lifecycle.raise_alarm(alarm, condition, incident, evidence, cause.time, cause.time)
    _record(asset, changes, now_ns)


def _record(asset: Asset, changes: list[Change], now_ns: int) -> None:
    if changes:
        asset.pending.alerts += asset.state.incidents.record(changes, _cause(asset, now_ns))
        asset.pending.changed = True


def _cause(asset: Asset, now_ns: int) -> Cause:
    return Cause(asset.name, f"after event {asset.state.incidents.sequence}", utc(now_ns))
