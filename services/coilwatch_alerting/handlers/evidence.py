"""Raises or clears the incident of a condition, and keeps the evidence for it."""

from collections.abc import Callable, Sequence

from coilwatch.schema.alarms import Evidence, place_of_probe
from coilwatch.schema.conditions import Category, meaning_of
from coilwatch.schema.documents import utc
from coilwatch.signals.windows import Window
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.alarms.incidents import Cause
from coilwatch_alerting.handlers.quoted_window import quote_window
from coilwatch_alerting.rules.debounce import Transition
from coilwatch_alerting.rules.voting import Vote
from coilwatch_alerting.state import Asset, Suspect

Explain = Callable[[], Evidence]

_WINDOWS_AN_INCIDENT = 8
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
        # The vote explains one sensor, and the incident stands for all that have this trouble.
        others = [name for name in evidence.sensors if vote.sensors and name not in vote.sensors]
        if others and meaning_of(condition).category is Category.MONITORING:
            evidence.summary += f" Also: {listed(others)}."
    quoted = None if alarm and alarm.active else asset.suspects.get(vote.basis)
    if alarm and alarm.active and alarm.evidence.quoted_window:
        evidence = _joined(alarm.evidence, evidence)
    elif quoted:
        evidence = quote_window(asset, condition, evidence, quoted.window, is_named=not explain)
    incident = cause.incident_id(condition)
    changes = lifecycle.raise_alarm(alarm, condition, incident, evidence, cause.time, utc(now_ns))
    raised = changes[-1].alarm
    if alarm and alarm.incident == raised.incident:
        raised.evidence.windows = alarm.evidence.windows
    for basis in dict.fromkeys([*asset.state.debouncer.bases(condition), vote.basis]):
        if suspect := asset.suspects.get(basis):
            _keep(asset, raised.incident, raised.evidence, suspect.window)
    # The list may be full, after a recurrence, but the quoted window is kept all the same.
    if quoted and quoted.window.id not in raised.evidence.windows:
        asset.pending.kept.append((quoted.window, raised.incident))
    asset.pending.alerts += incidents.record(changes, cause)


def overlay(evidence: Evidence, own: Evidence) -> Evidence:
    """Return the evidence with the fields that a detector has set in its own."""
    return evidence.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})


def renew(asset: Asset, earlier: Evidence, own: Evidence, vote: Vote) -> Evidence:
    """Return an alarm's evidence with all its figures as of a later vote."""
    return overlay(_default_evidence(asset, vote), own).model_copy(
        update={"windows": earlier.windows}
    )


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


def summarise(condition: str, detail: str, limit_c: float | None = None) -> Evidence:
    """Return evidence that sets only the summary, of the condition's words and a detail."""
    return Evidence(summary=f"{meaning_of(condition).words}: {detail}.", limit_c=limit_c)


def listed(names: Sequence[str]) -> str:
    """Join names for a summary, which has no room for many."""
    more = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def _joined(first: Evidence, later: Evidence) -> Evidence:
    """Another detector has found it too. The figures stay those of the quoted window."""
    kinds = {name.partition(" ")[0] for name in first.sensors}
    alike = [name for name in later.sensors if name.partition(" ")[0] in kinds]
    sensors = sorted({*first.sensors, *alike})
    return first.model_copy(update={"models": later.models or first.models, "sensors": sensors})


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
        taken=utc(vote.time_ns),
    )
    if meaning.category is not Category.TRANSFORMER:
        return evidence
    evidence.summary = f"{meaning.words}."
    evidence.load_pu = asset.operating_at(vote.time_ns).load
    evidence.temperatures_c = {
        place: sensor.value
        for name, sensor in state.sensors.items()
        if (place := place_of_probe(name)) and sensor.value is not None
        if asset.is_current(sensor.taken_ns, [name], vote.time_ns)
    }
    if layout := state.layouts.get(vote.subject):
        evidence.models = list(layout.opinions.values())
    return evidence
