"""Raises or clears the incident of a condition, and keeps the evidence for it."""

from collections.abc import Callable, Sequence

from coilwatch.schema.alarms import Evidence, place_of_probe
from coilwatch.schema.conditions import Category, meaning_of
from coilwatch.schema.documents import utc
from coilwatch.signals.windows import Window
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.alarms.incidents import Cause
from coilwatch_alerting.rules.debounce import Transition
from coilwatch_alerting.rules.voting import Vote
from coilwatch_alerting.state import Asset, Suspect

Explain = Callable[[], Evidence]

_WINDOWS_AN_INCIDENT = 8
_INDICATORS_SHOWN = 6
_NAMES_LISTED = 8


def apply_transition(
    asset: Asset, transition: Transition, vote: Vote, now_ns: int, explain: Explain | None
) -> None:
    condition, incidents = transition.condition, asset.state.incidents
    cause = Cause(asset.name, vote.basis, utc(vote.time_ns))
    alarm = incidents.alarms.get(condition)
    if not transition.present:
        changes = lifecycle.clear(alarm, cause.time) if alarm else []
        asset.pending.alerts += incidents.record(changes, cause)
        return
    evidence = _default_evidence(asset, vote)
    if explain:
        evidence = overlay(evidence, explain())
    incident = cause.incident_id(condition)
    changes = lifecycle.raise_alarm(alarm, condition, incident, evidence, cause.time, utc(now_ns))
    raised = changes[-1].alarm
    if alarm and alarm.incident == raised.incident:
        raised.evidence.windows = alarm.evidence.windows
    for basis in dict.fromkeys([*asset.state.debouncer.bases(condition), vote.basis]):
        if suspect := asset.suspects.get(basis):
            _keep(asset, raised.incident, raised.evidence, suspect.window)
    asset.pending.alerts += incidents.record(changes, cause)


def overlay(evidence: Evidence, own: Evidence) -> Evidence:
    """Return the evidence with the fields that a detector has set in its own."""
    return evidence.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})


def keep_window(asset: Asset, window: Window, label: str) -> None:
    """Keep the window behind a vote for a fault: in its incident, or until there may be one."""
    if meaning_of(label).category is not Category.TRANSFORMER:
        return
    if alarm := asset.state.incidents.active(label):
        evidence = alarm.evidence.model_copy()
        _keep(asset, alarm.incident, evidence, window)
        asset.state.incidents.alarms[label] = lifecycle.amend(alarm, evidence=evidence)
    elif window.id not in asset.suspects:
        asset.suspects[window.id] = Suspect(window)


def release_suspects(asset: Asset) -> None:
    """Drop the windows that no alarm to come could rest on."""
    if asset.suspects:
        state = asset.state
        cast = (vote for recent in state.debouncer.votes.values() for vote in recent)
        wanted = {vote.basis for vote in cast if not state.incidents.active(vote.label)}
        for id_ in asset.suspects.keys() - wanted:
            del asset.suspects[id_]


def summarise(condition: str, detail: str) -> Evidence:
    """Return evidence that sets only the summary: the condition's words, and a detail."""
    return Evidence(summary=f"{meaning_of(condition).words}: {detail}.")


def listed(names: Sequence[str]) -> str:
    """Join names for a summary, which has no room for many."""
    more = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def _keep(asset: Asset, incident: str, evidence: Evidence, window: Window) -> None:
    if window.id not in evidence.windows and len(evidence.windows) < _WINDOWS_AN_INCIDENT:
        evidence.windows = [*evidence.windows, window.id]
        asset.pending.kept.append((window, incident))


def _default_evidence(asset: Asset, vote: Vote) -> Evidence:
    state, meaning = asset.state, meaning_of(vote.label)
    detections = state.debouncer.detections[vote.label].values()
    sensors = sorted({sensor for detection in detections for sensor in detection.sensors})
    evidence = Evidence(
        summary=f"{meaning.words}: {listed(sensors)}.",
        sensors=sensors,
        confirm_with=list(meaning.confirm_with),
    )
    if meaning.category is not Category.TRANSFORMER:
        return evidence
    voters = " and ".join(sorted({detection.voter for detection in detections}))
    evidence.summary = f"{meaning.words}, found by {voters}."
    evidence.temperatures_c = {
        place: sensor.value
        for name, sensor in state.sensors.items()
        if (place := place_of_probe(name)) and sensor.value is not None
        if asset.is_current(sensor.taken_ns, [name], vote.time_ns)
    }
    if layout := state.layouts.get(vote.subject):
        evidence.models = list(layout.opinions.values())
    if status := state.baselines.get(vote.subject):
        worst = sorted(status.departures, key=lambda departure: -abs(departure.deviations))
        evidence.indicators = worst[:_INDICATORS_SHOWN]
    return evidence
