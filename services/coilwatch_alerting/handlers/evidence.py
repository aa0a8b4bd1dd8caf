"""Carries a finding into its incident, with the evidence for it."""

from collections.abc import Callable

from coilwatch.schema.alarms import Evidence
from coilwatch.schema.conditions import (
    WINDING_HOT,
    WINDING_OVERHEATED,
    Category,
    meaning_of,
)
from coilwatch.schema.documents import utc
from coilwatch.signals.windows import Window
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.alarms.incidents import Cause
from coilwatch_alerting.rules.debounce import Transition
from coilwatch_alerting.state import Asset, Suspect

Explain = Callable[[], Evidence]

_WINDOWS_AN_INCIDENT = 8
_INDICATORS_SHOWN = 6


def act_on(asset: Asset, finding: Transition, now_ns: int, explain: Explain | None = None) -> None:
    condition, incidents = finding.condition, asset.state.incidents
    cause = Cause(asset.name, finding.vote.basis, utc(finding.vote.time_ns))
    alarm = incidents.alarms.get(condition)
    if not finding.present:
        asset.pending.alerts += incidents.record(
            lifecycle.clear(alarm, cause.time) if alarm else [], cause
        )
        return
    bases = dict.fromkeys([*asset.state.panel.bases(condition), finding.vote.basis])
    windows = [asset.suspects[basis].window for basis in bases if basis in asset.suspects]
    evidence = _gather(asset, finding)
    if explain:
        evidence = overlay(evidence, explain())
    incident = cause.incident_id(condition)
    changes = lifecycle.raise_alarm(alarm, condition, incident, evidence, cause.time, utc(now_ns))
    raised = changes[-1].alarm
    if alarm and alarm.incident == raised.incident:
        raised.evidence.windows = alarm.evidence.windows
    for window in windows:
        _keep(asset, raised.incident, raised.evidence, window)
    asset.pending.alerts += incidents.record(changes, cause)


def overlay(evidence: Evidence, own: Evidence) -> Evidence:
    """Return the evidence with the fields that a detector has set in its own."""
    return evidence.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})


def file_window(asset: Asset, window: Window, label: str) -> None:
    """Keep the window behind a vote for a fault: in its incident, or until there may be one."""
    if meaning_of(label).category is not Category.TRANSFORMER:
        return
    if alarm := asset.state.incidents.active(label):
        evidence = alarm.evidence.model_copy()
        _keep(asset, alarm.incident, evidence, window)
        asset.state.incidents.alarms[label] = lifecycle.amend(alarm, evidence=evidence)
    else:
        asset.suspects[window.id] = Suspect(window)


def release_suspects(asset: Asset) -> None:
    """Let go of the windows that no alarm to come could rest on."""
    if asset.suspects:
        state = asset.state
        cast = (vote for recent in state.panel.votes.values() for vote in recent)
        wanted = {basis for label, basis in cast if not state.incidents.active(label)}
        for id_ in asset.suspects.keys() - wanted:
            del asset.suspects[id_]


def _keep(asset: Asset, incident: str, evidence: Evidence, window: Window) -> None:
    if window.id not in evidence.windows and len(evidence.windows) < _WINDOWS_AN_INCIDENT:
        evidence.windows = [*evidence.windows, window.id]
        asset.pending.kept.append((window, incident))


def _gather(asset: Asset, finding: Transition) -> Evidence:
    state, condition = asset.state, finding.condition
    meaning = meaning_of(condition)
    witnesses = state.panel.witnesses[condition].values()
    sensors = sorted({sensor for witness in witnesses for sensor in witness.sensors})
    evidence = Evidence(
        summary=f"{meaning.words}: {', '.join(sensors)}.",
        sensors=sensors,
        confirm_with=list(meaning.confirm_with),
    )
    if meaning.category is not Category.TRANSFORMER:
        return evidence
    moved = [departure for status in state.baselines.values() for departure in status.departures]
    evidence.indicators = sorted(moved, key=lambda d: -abs(d.deviations))[:_INDICATORS_SHOWN]
    evidence.models = list(state.opinions.values())
    evidence.temperatures_c = dict(state.readings.temperatures_c)
    if condition in (WINDING_HOT, WINDING_OVERHEATED):
        hottest = state.readings.latest("temperature")
        insulation = asset.policy.nameplate.insulation_class
        evidence.summary = f"{meaning.words}: {hottest:.0f} °C, class {insulation}."
    else:
        voters = " and ".join(sorted({witness.voter for witness in witnesses}))
        evidence.summary = f"{meaning.words}, found by {voters}."
    return evidence
