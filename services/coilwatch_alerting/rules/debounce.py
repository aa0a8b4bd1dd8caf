"""Votes to findings: when a condition has persisted, and when it has gone.

Each voter is counted alone, and none has a veto. A condition is present while any voter that
found it, its witness, has not yet seen it go.
"""

from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from coilwatch.schema.verdicts import NORMAL, UNKNOWN, is_fault
from coilwatch_alerting.recency import remember
from coilwatch_alerting.rules.voting import Vote

RECURS_WITHIN_S = 7 * 86_400
"""A condition that is back this soon is the same trouble, and the same incident."""
_SEATS = 64
_SETTLED_SPANS = 8


@dataclass(frozen=True)
class Rule:
    """`needed` of the `last` votes raise a condition; `calm` normal ones after that clear it."""

    needed: int = 3
    last: int = 5
    calm: int = 10
    hold_s: float = 86_400
    """One that has come back must also stay away this long: many faults hide at night load."""


@dataclass(frozen=True)
class Transition:
    condition: str
    present: bool
    vote: Vote
    """The one that settled it."""


class Detection(BaseModel):
    voter: str
    sensors: list[str]
    since_ns: int
    supported_ns: int
    calm_votes: int = 0
    judged_at_ns: int
    """By our clock: when it last said that the condition was, or was not, there."""


class Debouncer(BaseModel):
    votes: dict[str, list[tuple[str, str]]] = Field(default_factory=dict)
    """By seat: the label and basis of each recent vote."""
    witnesses: dict[str, dict[str, Detection]] = Field(default_factory=dict)
    """By condition, then by seat."""
    settled_ns: dict[str, list[tuple[int, int]]] = Field(default_factory=dict)
    """By condition: stretches of data that have already had their alarm."""

    def count(self, vote: Vote, rule: Rule, now_ns: int) -> list[Transition]:
        if self._is_settled(vote):
            vote = replace(vote, label=UNKNOWN)
        recent = [*self.votes.get(vote.seat, ()), (vote.label, vote.basis)][-rule.last :]
        remember(self.votes, vote.seat, recent, _SEATS)
        if vote.label == NORMAL:
            return self._calm(vote, rule, now_ns)
        is_witness = vote.seat in self.witnesses.get(vote.label, ())
        persists = sum(label == vote.label for label, _ in recent) >= rule.needed
        return (
            self.confirm(vote, now_ns) if is_fault(vote.label) and (is_witness or persists) else []
        )

    def confirm(self, vote: Vote, now_ns: int) -> list[Transition]:
        """Take a voter's word for a condition, without counting."""
        if self._is_settled(vote):
            return []
        witnesses = self.witnesses.setdefault(vote.label, {})
        earlier = witnesses.get(vote.seat)
        witness = Detection(
            voter=vote.voter,
            sensors=earlier.sensors if earlier else sorted(vote.sensors),
            since_ns=earlier.since_ns if earlier else vote.time_ns,
            supported_ns=vote.time_ns,
            judged_at_ns=now_ns,
        )
        remember(witnesses, vote.seat, witness, _SEATS)
        return [] if earlier else [Transition(vote.label, True, vote)]

    def forget(self, condition: str) -> None:
        """Make a condition persist afresh before it is found again."""
        self.witnesses.pop(condition, None)
        for seat, recent in self.votes.items():
            self.votes[seat] = [
                (UNKNOWN if old == condition else old, basis) for old, basis in recent
            ]

    def bases(self, condition: str | None = None) -> list[str]:
        """Return what the recent votes for a condition, or for any fault, rested on."""
        cast = (vote for recent in self.votes.values() for vote in recent)
        chosen = (b for label, b in cast if (label == condition if condition else is_fault(label)))
        return list(dict.fromkeys(chosen))

    def _calm(self, vote: Vote, rule: Rule, now_ns: int) -> list[Transition]:
        findings = []
        for condition, witnesses in list(self.witnesses.items()):
            for seat, witness in list(witnesses.items()):
                if not _can_clear(vote, witness):
                    continue
                witness.calm_votes += 1
                witness.judged_at_ns = now_ns
                held_ns = rule.hold_s * 1e9 if self._came_back(condition, witness) else 0
                if (
                    witness.calm_votes >= rule.calm
                    and vote.time_ns - witness.supported_ns >= held_ns
                ):
                    del witnesses[seat]
                    spans = [*self.settled_ns.get(condition, ()), (witness.since_ns, vote.time_ns)]
                    self.settled_ns[condition] = spans[-_SETTLED_SPANS:]
            if not witnesses:
                self.forget(condition)
                findings.append(Transition(condition, False, vote))
        return findings

    def _came_back(self, condition: str, witness: Detection) -> bool:
        ends_ns = (end for _, end in self.settled_ns.get(condition, ()))
        return any(0 <= witness.since_ns - end <= RECURS_WITHIN_S * 10**9 for end in ends_ns)

    def _is_settled(self, vote: Vote) -> bool:
        spans = self.settled_ns.get(vote.label, ())
        return any(start <= vote.time_ns < end for start, end in spans)


def _can_clear(vote: Vote, witness: Detection) -> bool:
    """Neither older data nor data from fewer sensors than showed the fault can say it is gone."""
    return (
        vote.voter == witness.voter
        and vote.time_ns > witness.supported_ns
        and vote.sensors.issuperset(witness.sensors)
    )
