"""The one way in which a detector's handler raises and clears its conditions."""

from coilwatch.schema.alarms import Evidence
from coilwatch.schema.verdicts import NORMAL, is_fault
from coilwatch.signals.captures import stable_id
from coilwatch.signals.windows import Window
from coilwatch_alerting.alarms import lifecycle
from coilwatch_alerting.handlers import evidence
from coilwatch_alerting.handlers.evidence import Explain
from coilwatch_alerting.rules.debounce import Rule
from coilwatch_alerting.rules.voting import Vote
from coilwatch_alerting.state import Asset

_AT_ONCE = Rule(needed=1, last=1, calm=1, hold_s=0)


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
    those of the default evidence: the vote's sensors, the condition's tests, and the asset's
    latest opinions, departures and temperatures. `window` is the vote's basis, and is kept if an
    incident comes to rest on it.
    """
    if asset.state.out_of_service:
        return
    transitions = asset.state.panel.count(vote, rule, now_ns)
    if window and is_fault(vote.label):
        evidence.file_window(asset, window, vote.label)
    for transition in transitions:
        evidence.act_on(asset, transition, now_ns, explain)


def set_condition(
    asset: Asset, condition: str, found: Evidence | None, time_ns: int, now_ns: int
) -> None:
    """Raise a condition at once, or clear it with None: for a detector that debounces itself.

    Call it at least every 10 minutes, or at each reading, while the condition is present. That
    renews the evidence, keeps the alarm from going stale, and raises it again after a `close`.
    """
    state = asset.state
    if found is None and condition not in state.panel.witnesses:
        return
    label, basis = condition if found else NORMAL, stable_id(time_ns)
    vote = Vote(condition, "", frozenset(), label, time_ns, basis)
    if found is None:
        cast(asset, vote, _AT_ONCE, now_ns)
    elif condition in state.panel.witnesses and (alarm := state.incidents.active(condition)):
        cast(asset, vote, _AT_ONCE, now_ns)
        renewed = evidence.overlay(alarm.evidence, found)
        state.incidents.alarms[condition] = lifecycle.amend(alarm, evidence=renewed)
    else:
        cast(asset, vote, _AT_ONCE, now_ns, lambda: found)
