"""The 3-of-5 rule: when a condition has lasted long enough to be raised, and when it has gone.

A detector is one voter on one subject, such as a model on a layout. Each is counted alone, and
none has a veto. A condition is present while any detector that found it has not seen it go.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from coilwatch.schema.conditions import meaning_of
from coilwatch.schema.verdicts import NORMAL, UNKNOWN, is_fault
from coilwatch_alerting.rules.voting import Vote

RECURS_WITHIN_S = 7 * 86_400
"""A condition that is back this soon is the same incident."""
_CLEARED_SPANS = 8


@dataclass(frozen=True)
class Rule:
    """`needed` of the `last` votes raise a condition; `calm` normal ones after that clear it."""

    needed: int = 3
    last: int = 5
    calm: int = 10
    hold_s: float = 86_400
    """One that has come back must also stay away this long: many faults hide at night load."""
    interval_s: float = 0
    """The longest time between votes, for a detector that votes less often than data comes."""


@dataclass(frozen=True)
class Transition:
    condition: str
    present: bool


class CountedVote(NamedTuple):
    time_ns: int
    label: str
    basis: str


@dataclass(slots=True)
class Detection:
    """One detector's finding that a condition is present."""

    voter: str
    sensors: list[str]
    since_ns: int
    supported_ns: int
    """The time of its newest vote for the condition."""
    judged_ns: int
    """The time up to which its votes say whether the condition is there."""
    calm_votes: int = 0


@dataclass(slots=True)
class Debouncer:
    votes: dict[str, list[CountedVote]] = field(default_factory=dict)
    """By detector: its recent votes, while any of them is for a condition."""
    detections: dict[str, dict[str, Detection]] = field(default_factory=dict)
    """By condition, then by detector."""
    cleared_ns: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """By condition: spans of data that have had their alarm."""
    doubts: dict[str, tuple[int, list[str]]] = field(default_factory=dict)
    """By detector whose latest vote was for a fault of the transformer: its time and sensors."""

    @property
    def is_idle(self) -> bool:
        """Only a vote for a condition could change anything."""
        return not (self.votes or self.detections or self.doubts)

    def count(self, vote: Vote, rule: Rule, now_ns: int, in_order: bool = True) -> list[Transition]:
        """Count a vote. One that is out of order neither displaces newer votes, nor raises again
        an alarm that its data has already had."""
        key = vote.detector
        if not in_order and self.was_cleared(vote):
            vote = replace(vote, label=UNKNOWN)
        is_for_condition = is_fault(vote.label)
        if is_for_condition and meaning_of(vote.label).is_alarm:
            self.doubts[key] = min(vote.time_ns, now_ns), sorted(vote.sensors)
        elif in_order:
            self.doubts.pop(key, None)
        recent = self.votes.get(key, [])
        if recent or is_for_condition:
            recent.append(CountedVote(vote.time_ns, vote.label, vote.basis))
            recent = (recent if in_order else sorted(recent))[-rule.last :]
            self._keep(key, recent)
        if vote.label == NORMAL:
            return self._count_calm(vote, rule, now_ns)
        if not is_for_condition:
            return []
        persists = sum(counted.label == vote.label for counted in recent) >= rule.needed
        return (
            self.confirm(vote, rule, now_ns) if persists or self.has_found(vote.label, key) else []
        )

    def confirm(self, vote: Vote, rule: Rule, now_ns: int) -> list[Transition]:
        """Take a vote's condition as found, without counting."""
        detections = self.detections.setdefault(vote.label, {})
        is_new = vote.detector not in detections
        if is_new:
            found = Detection(vote.voter, sorted(vote.sensors), vote.time_ns, vote.time_ns, 0)
            detections[vote.detector] = found
        detection = detections[vote.detector]
        detection.supported_ns = max(detection.supported_ns, vote.time_ns)
        detection.calm_votes = 0
        _note_judged(detection, vote, rule, now_ns)
        return [Transition(vote.label, True)] if is_new else []

    def follows(self, conditions: Iterable[str]) -> bool:
        """Tell whether a `normal` vote could matter to any of the conditions."""
        if self.is_idle:
            return False
        voted = {counted.label for recent in self.votes.values() for counted in recent}
        return any(c in voted or c in self.detections for c in conditions) or bool(
            self.doubts.keys() - self.votes.keys()
        )

    def has_found(self, condition: str, detector: str) -> bool:
        return detector in self.detections.get(condition, ())

    def was_cleared(self, vote: Vote) -> bool:
        return any(
            start <= vote.time_ns < end for start, end in self.cleared_ns.get(vote.label, ())
        )

    def forget(self, condition: str) -> None:
        """Make a condition persist afresh before it is found again."""
        self.detections.pop(condition, None)
        for key, recent in list(self.votes.items()):
            self._keep(
                key, [v._replace(label=UNKNOWN) if v.label == condition else v for v in recent]
            )

    def bases(self, condition: str) -> list[str]:
        """Return the ids of the windows or readings behind the recent votes for a condition."""
        cast = (counted for recent in self.votes.values() for counted in recent)
        return list(dict.fromkeys(counted.basis for counted in cast if counted.label == condition))

    def _keep(self, detector: str, recent: list[CountedVote]) -> None:
        if any(is_fault(counted.label) for counted in recent):
            self.votes[detector] = recent
        else:
            self.votes.pop(detector, None)

    def _count_calm(self, vote: Vote, rule: Rule, now_ns: int) -> list[Transition]:
        transitions = []
        for condition, detections in list(self.detections.items()):
            for key, detection in list(detections.items()):
                if not _can_clear(vote, detection):
                    continue
                detection.calm_votes += 1
                _note_judged(detection, vote, rule, now_ns)
                held_ns = rule.hold_s * 1e9 if self._came_back(condition, detection) else 0
                is_held = vote.time_ns - detection.supported_ns < held_ns
                if detection.calm_votes >= rule.calm and not is_held:
                    del detections[key]
                    spans = self.cleared_ns.setdefault(condition, [])
                    spans[:] = [*spans, (detection.since_ns, vote.time_ns)][-_CLEARED_SPANS:]
            if not detections:
                self.forget(condition)
                transitions.append(Transition(condition, False))
        return transitions

    def _came_back(self, condition: str, detection: Detection) -> bool:
        ends_ns = (end for _, end in self.cleared_ns.get(condition, ()))
        return any(0 <= detection.since_ns - end <= RECURS_WITHIN_S * 10**9 for end in ends_ns)


def _note_judged(detection: Detection, vote: Vote, rule: Rule, now_ns: int) -> None:
    judged_ns = min(vote.time_ns, now_ns) + round(rule.interval_s * 1e9)
    detection.judged_ns = max(detection.judged_ns, judged_ns)


def _can_clear(vote: Vote, detection: Detection) -> bool:
    """Neither older data nor data from fewer sensors than showed the fault can say it is gone."""
    return (
        vote.voter == detection.voter
        and vote.time_ns > detection.supported_ns
        and vote.sensors.issuperset(detection.sensors)
    )
