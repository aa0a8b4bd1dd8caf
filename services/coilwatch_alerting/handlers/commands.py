"""Applies an operator's command to an asset, once, and records who gave it and what came of it."""

from coilwatch.errors import BadInputError
from coilwatch.schema.alarms import Action, Alarm, Command, Evidence, Receipt
from coilwatch.schema.conditions import (
    CLOCK_WRONG,
    CONDITIONS,
    SENSOR_SILENT,
    TEST,
    meaning_of,
)
from coilwatch.schema.documents import utc
from coilwatch.signals.captures import stable_id
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.alarms.incidents import Cause, Incidents
from coilwatch_alerting.alarms.lifecycle import Change
from coilwatch_alerting.handlers import baselines, sensors, thermal
from coilwatch_alerting.state import BALLOTS, COMMAND_IDS, SUSPECTS, Asset, AssetState

_RECEIPTS = 20
_FOR_ANY_ASSET = (Action.TEST, Action.REMOVE_FROM_SERVICE)


def apply_command(
    asset: Asset, command: Command, now_ns: int, sent_ns: int | None = None
) -> str | None:
    """Return why the command was refused, if it was. A repeat does nothing, and is not refused."""
    cause = Cause(asset.name, stable_id(command.id), utc(now_ns), command)
    is_past = command.obeyed or (sent_ns or now_ns) < asset.state.commands_known_from_ns
    if not asset.add_command_id(cause.basis):
        return None
    asset.pending.changed = True
    if is_past:
        return None
    refusal = None
    try:
        changes = _changes(asset, command, cause, now_ns)
        asset.pending.alerts += asset.state.incidents.record(changes, cause)
    except BadInputError as error:
        refusal = f"{error}{_by_whom(asset, command)}"
    if not asset.state.removed:
        receipt = Receipt(command=command, time=cause.time, refusal=refusal)
        asset.state.receipts = [*asset.state.receipts, receipt][-_RECEIPTS:]
    return refusal


def _changes(asset: Asset, command: Command, cause: Cause, now_ns: int) -> list[Change]:
    if asset.state.removed and command.action not in _FOR_ANY_ASSET:
        raise BadInputError(f"no asset is called {command.asset!r}")
    asset.state.removed = False
    match command.action:
        case Action.TEST:
            return _test(asset, cause)
        case Action.RELEARN:
            return _relearn(asset, cause, now_ns)
        case Action.REMOVE_FROM_SERVICE | Action.RETURN_TO_SERVICE:
            return _set_service(asset, command.action is Action.RETURN_TO_SERVICE, now_ns)
        case Action.REMOVE_ASSET:
            return _remove(asset)
        case Action.CORRECT_FINDING:
            # A closed incident is no longer held here. Its readers take the command as the record.
            if any(
                one.incident == command.incident for one in asset.state.incidents.alarms.values()
            ):
                raise BadInputError("the incident is still open; give its finding as you close it")
            return []
    alarm = asset.state.incidents.find(command.incident)
    changes = lifecycle.apply_action(alarm, command, cause.time)
    if command.action is Action.CLOSE:
        baselines.on_close(asset, alarm, command)
        _start_afresh(asset, alarm, now_ns)
    return changes


def _by_whom(asset: Asset, command: Command) -> str:
    """Name the operator who got there first, if the receipts still show it."""
    for receipt in reversed(asset.state.receipts):
        earlier = receipt.command
        if not receipt.refusal and earlier.incident == command.incident:
            if earlier.action in (command.action, Action.CLOSE):
                return f"; {earlier.by} sent {earlier.action} at {receipt.time:%Y-%m-%d %H:%M} UTC"
            break
    return ""


def _start_afresh(asset: Asset, closed: Alarm, now_ns: int) -> None:
    state = asset.state
    state.debouncer.forget(closed.condition)
    for layout in state.layouts.values():
        layout.arc_streaks.clear()
    if closed.active and closed.condition in (SENSOR_SILENT, CLOCK_WRONG):
        # The sensors have been taken away. Any that still reports is known again at once.
        state.awaited_since_ns = 0
        for name in closed.evidence.sensors:
            is_gone = closed.condition == SENSOR_SILENT or sensors.is_overdue(asset, name, now_ns)
            if is_gone:
                sensors.retire(asset, name)


def _test(asset: Asset, cause: Cause) -> list[Change]:
    """Every test is an incident of its own, so that each one reaches the control room."""
    earlier = asset.state.incidents.alarms.get(TEST)
    evidence = Evidence(summary=f"{meaning_of(TEST).words}.")
    raised = lifecycle.raise_alarm(
        None, TEST, cause.incident_id(TEST), evidence, cause.time, cause.time
    )
    return [lifecycle.close(earlier), *raised] if earlier else raised


def _relearn(asset: Asset, cause: Cause, now_ns: int) -> list[Change]:
    state = asset.state
    asset.parts.clear(keep=(SUSPECTS, BALLOTS, COMMAND_IDS, thermal.AGEING))
    state.baselines.clear()
    for id_, layout in list(state.layouts.items()):
        layout.undecided_since_ns = 0
        if not asset.is_recent(layout.heard_ns, layout.sensors, now_ns):
            sensors.drop_layout(asset, id_)
    changes = []
    for condition in CONDITIONS:
        if meaning_of(condition).learnt:
            state.debouncer.forget(condition)
            if alarm := state.incidents.alarms.get(condition):
                changes += lifecycle.clear(alarm, cause.time)
    return changes


def _set_service(asset: Asset, in_service: bool, now_ns: int) -> list[Change]:
    state = asset.state
    if state.out_of_service != in_service:
        raise BadInputError(f"the asset is already {'in' if in_service else 'out of'} service")
    state.out_of_service = not in_service
    if in_service:
        state.returned_ns = state.awaited_since_ns = now_ns
        for sensor in state.sensors.values():
            sensor.cadence.excused_until_ns = now_ns
    alarms = state.incidents.alarms.values()
    return [change for alarm in alarms for change in lifecycle.set_service(alarm, in_service)]


def _remove(asset: Asset) -> list[Change]:
    state = asset.state
    asset.parts.clear(keep=(COMMAND_IDS,))
    asset.pending.snapshots |= dict.fromkeys(state.layouts)
    asset.state = AssetState(
        removed=True,
        incidents=Incidents(sequence=state.incidents.sequence),
        commands_known_from_ns=state.commands_known_from_ns,
    )
    return [lifecycle.close(alarm) for alarm in state.incidents.alarms.values()]
