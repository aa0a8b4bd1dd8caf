"""The one way in which a detector's handler raises and clears its conditions."""

from dataclasses import replace

from coilwatch.schema.alarms import Evidence
from coilwatch.schema.verdicts import NORMAL, UNKNOWN, is_fault
from coilwatch.signals.windows import Window
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.handlers import evidence
from coilwatch_alerting.handlers.evidence import Explain
from coilwatch_alerting.rules.clocks import Timing
from coilwatch_alerting.rules.debounce import Rule
from coilwatch_alerting.rules.voting import Vote
from coilwatch_alerting.state import Asset

_AT_ONCE = Rule(needed=1, last=1, calm=1, hold_s=0, interval_s=1200)


def matters(asset: Asset, label: str) -> bool:
    """Tell whether a vote could change anything. On a healthy asset few can, or need be made."""
    state = asset.state
    return not state.out_of_service and (is_fault(label) or not state.debouncer.is_idle)


def cast(
    asset: Asset,
    vote: Vote,
    rule: Rule,
    now_ns: int,
    explain: Explain | None = None,
    window: Window | None = None,
) -> None:
    """Count a vote by `rule`, and raise or clear the incident that it decides.

    Cast votes on live data only, never on backfill. Out of service they are ignored.

    `explain` is called only if this vote finds its condition. The fields that it sets replace
    those of the default evidence: the vote's sensors, the condition's tests, the temperatures, and
    the opinions and departures of a subject that is a layout. `window` is the vote's basis, and is
    kept if an incident comes to rest on it.
    """
    if not matters(asset, vote.label):
        return
    if asset.timing is Timing.WRONG and vote.label == NORMAL:
        vote = replace(vote, label=UNKNOWN)
    in_order = asset.timing is not Timing.OUT_OF_ORDER
    transitions = asset.state.debouncer.count(vote, rule, now_ns, in_order)
    if window and is_fault(vote.label):
        evidence.keep_window(asset, window, vote.label)
    for transition in transitions:
        evidence.apply_transition(asset, transition, vote, now_ns, explain)


def confirm(asset: Asset, vote: Vote, window: Window, now_ns: int) -> None:
    """Raise a vote's condition without counting the vote."""
    debouncer = asset.state.debouncer
    if asset.timing is Timing.OUT_OF_ORDER and debouncer.was_cleared(vote):
        return
    evidence.keep_window(asset, window, vote.label)
    for transition in debouncer.confirm(vote, asset.policy.rule, now_ns):
        evidence.apply_transition(asset, transition, vote, now_ns, None)


def set_condition(
    asset: Asset, condition: str, found: Evidence | None, time_ns: int, now_ns: int
) -> None:
    """Raise a condition at once, or clear it with None: for a detector that debounces itself.

    Call it at least every 10 minutes, or at each reading, while the condition is present. That
    renews the evidence, keeps the alarm from going stale, and raises it again after a `close`.
    """
    state = asset.state
    was_found = condition in state.debouncer.detections
    if found is None and not was_found:
        return
    vote = Vote(condition, "", frozenset(), condition if found else NORMAL, time_ns, str(time_ns))
    cast(asset, vote, _AT_ONCE, now_ns, (lambda: found) if found else None)
    if found and was_found and (alarm := state.incidents.active(condition)):
        renewed = evidence.renew(asset, alarm.evidence, found, vote)
        state.incidents.alarms[condition] = lifecycle.amend(alarm, evidence=renewed)
