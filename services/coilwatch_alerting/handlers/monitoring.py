"""Monitoring alarms that rest on no vote: they say that Coilwatch cannot see, or lost something."""

from collections.abc import Sequence

from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.documents import utc
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.alarms.incidents import Cause
from coilwatch_alerting.alarms.lifecycle import Change
from coilwatch_alerting.handlers.evidence import listed, summarise
from coilwatch_alerting.state import Asset

_LONGEST_DETAIL = 500


def track(asset: Asset, condition: str, failing: Sequence[str], now_ns: int) -> None:
    """Keep one incident active for as long as any sensor or service is failing."""
    active = asset.state.incidents.active(condition)
    if asset.state.out_of_service or sorted(failing) == (active.evidence.sensors if active else []):
        return
    if failing:
        _raise(asset, condition, listed(sorted(failing)), sorted(failing), now_ns)
    elif active:
        record(asset, lifecycle.clear(active, utc(now_ns)), now_ns)


def report(asset: Asset, condition: str, detail: str, now_ns: int) -> None:
    """Raise a latched condition. While it is active, its evidence tells of the latest event."""
    _raise(asset, condition, detail[:_LONGEST_DETAIL].rstrip("."), [], now_ns)


def record(asset: Asset, changes: list[Change], now_ns: int) -> None:
    """Record changes that no window, reading or command caused."""
    if changes:
        asset.pending.alerts += asset.state.incidents.record(changes, _cause(asset, now_ns))
        asset.pending.changed = True


def _raise(asset: Asset, condition: str, detail: str, sensors: list[str], now_ns: int) -> None:
    evidence, cause = summarise(condition, detail), _cause(asset, now_ns)
    evidence.sensors, evidence.confirm_with = sensors, list(meaning_of(condition).confirm_with)
    alarm, incident = asset.state.incidents.alarms.get(condition), cause.incident_id(condition)
    changes = lifecycle.raise_alarm(alarm, condition, incident, evidence, cause.time, cause.time)
    record(asset, changes, now_ns)


def _cause(asset: Asset, now_ns: int) -> Cause:
    return Cause(asset.name, f"after event {asset.state.incidents.sequence}", utc(now_ns))
