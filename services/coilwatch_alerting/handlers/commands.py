"""Applies an operator's command to an asset, once, and records who gave it and when."""

from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Action, Command, Evidence, Receipt
from coilwatch.schema.conditions import CONDITIONS, SENSOR_SILENT, TEST, meaning_of
from coilwatch.schema.documents import utc
from coilwatch.signals.captures import stable_id
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.alarms.incidents import Cause
from coilwatch_alerting.alarms.lifecycle import Change
from coilwatch_alerting.state import SUSPECTS, Asset

_RECEIPTS = 20
_REMEMBERED_COMMANDS = 256


def obey(asset: Asset, command: Command, now_ns: int) -> str | None:
    """Return why the command was refused, if it was."""
    state = asset.state
    cause = Cause(asset.name, stable_id(command.id), utc(now_ns), command)
    if command.obeyed or cause.basis in state.obeyed:
        return None
    refusal = None
    try:
        asset.pending.alerts += state.incidents.record(_changes(asset, command, cause), cause)
    except BadInputError as error:
        refusal = str(error)
    receipt = Receipt(command=command, time=cause.time, refusal=refusal)
    state.receipts = [*state.receipts, receipt][-_RECEIPTS:]
    state.obeyed = [*state.obeyed, cause.basis][-_REMEMBERED_COMMANDS:]
    asset.pending.changed = True
    return refusal


def _changes(asset: Asset, command: Command, cause: Cause) -> list[Change]:
    match command.action:
        case Action.TEST:
            return _test(asset, cause)
        case Action.RELEARN:
            return _relearn(asset, cause)
        case Action.REMOVE_FROM_SERVICE | Action.RETURN_TO_SERVICE:
            return _set_service(asset, command.action is Action.RETURN_TO_SERVICE)
    state = asset.state
    alarm = state.incidents.find(command.incident)
    changes = lifecycle.obey(alarm, command, cause.time)
    if command.action is Action.CLOSE:
        state.panel.forget(alarm.condition)
        state.arc_streaks.clear()
        if alarm.condition == SENSOR_SILENT and alarm.active:
            # The sensor has been taken away, and is no longer waited for.
            for sensor in alarm.evidence.sensors:
                state.cadences.pop(sensor, None)
    return changes


def _test(asset: Asset, cause: Cause) -> list[Change]:
    """Every test is an incident of its own, so that each one reaches the control room."""
    earlier = asset.state.incidents.alarms.get(TEST)
    evidence = Evidence(summary=f"{meaning_of(TEST).words}.")
    raised = lifecycle.raise_alarm(
        None, TEST, cause.incident_id(TEST), evidence, cause.time, cause.time
    )
    return [lifecycle.close(earlier), *raised] if earlier else raised


def _relearn(asset: Asset, cause: Cause) -> list[Change]:
    state = asset.state
    asset.parts.clear(keep=(SUSPECTS,))
    state.baselines.clear()
    changes = []
    for condition in CONDITIONS:
        if meaning_of(condition).learnt:
            state.panel.forget(condition)
            if alarm := state.incidents.alarms.get(condition):
                changes += lifecycle.clear(alarm, cause.time)
    return changes


def _set_service(asset: Asset, in_service: bool) -> list[Change]:
    state = asset.state
    if state.out_of_service != in_service:
        return []
    state.out_of_service = not in_service
    # The time away is no silence, and says nothing of how often the sensors report.
    state.cadences.clear()
    alarms = state.incidents.alarms.values()
    return [change for alarm in alarms for change in lifecycle.set_service(alarm, in_service)]
