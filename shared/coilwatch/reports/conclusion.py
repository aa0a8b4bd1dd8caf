"""One conclusion for a recording, from what the baseline and each model say of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from coilwatch.baseline.assessment import Assessment
from coilwatch.models.diagnosis import Diagnosis
from coilwatch.schema import verdicts
from coilwatch.schema.conditions import ABNORMAL_CHANGE, Meaning, Severity, meaning_of

_NOT_JUDGED = {
    verdicts.BAD_DATA: "The signals have defects that leave too little to judge.",
    verdicts.DE_ENERGISED: "The sensors show no sign of a running transformer.",
    verdicts.TRANSIENT: "It caught a passing event, such as switching on.",
    verdicts.UNKNOWN: "The signals could not be told to be either healthy or faulty.",
    verdicts.NOT_APPLICABLE: "No model takes these sensors.",
}
"""The first that applies is the reason that is given."""
_NO_BASELINE = "A baseline of the unit's own healthy past would allow a judgement."


class Outcome(StrEnum):
    FAULT = "Fault indicated"
    WATCH = "To be watched"
    NOT_JUDGED = "Could not be judged"
    HEALTHY = "No fault found"


@dataclass(frozen=True)
class Conclusion:
    outcome: Outcome
    findings: tuple[Meaning, ...]
    """Faults and advisories, the most urgent first."""
    reason: str


def conclude(
    said: Sequence[Diagnosis], assessment: Assessment | None, has_signal: bool = True
) -> Conclusion:
    """No detector has a veto, and `No fault found` needs one that could judge."""
    named = [meaning_of(one.label) for one in said if verdicts.is_fault(one.label)]
    advisories = list(map(meaning_of, assessment.advisories if assessment else ()))
    faults = named or ([_change(assessment)] if assessment and _has_changed(assessment) else [])
    findings = tuple(sorted(dict.fromkeys(faults + advisories), key=urgency))
    if faults:
        return Conclusion(Outcome.FAULT, findings, _support(bool(named), assessment))
    if assessment and assessment.is_decided:
        if advisories:
            reason = "It shows a change that the supply, the load or the site can explain."
            return Conclusion(Outcome.WATCH, findings, reason)
        return Conclusion(Outcome.HEALTHY, (), "The signals match the unit's own healthy past.")
    labels = {assessment.label} if assessment else {one.label for one in said}
    labels |= set() if has_signal else {verdicts.BAD_DATA}
    if labels - {verdicts.NOT_APPLICABLE} == {verdicts.NORMAL}:
        reason = "The models find no fault. With no baseline, a faint one may be missed."
        return Conclusion(Outcome.HEALTHY, (), reason)
    label = next((label for label in _NOT_JUDGED if label in labels), verdicts.NOT_APPLICABLE)
    needs_baseline = not assessment and label in (verdicts.UNKNOWN, verdicts.NOT_APPLICABLE)
    reason = f"{_NOT_JUDGED[label]} {_NO_BASELINE}" if needs_baseline else _NOT_JUDGED[label]
    return Conclusion(Outcome.NOT_JUDGED, findings, reason)


def urgency(finding: Meaning) -> int:
    return list(Severity).index(finding.severity)


def _has_changed(assessment: Assessment) -> bool:
    return assessment.label == ABNORMAL_CHANGE


def _change(assessment: Assessment) -> Meaning:
    """The tests that confirm a change are those of its likely causes."""
    change = meaning_of(ABNORMAL_CHANGE)
    tests = [test for cause in assessment.causes for test in meaning_of(cause).confirm_with]
    return replace(change, confirm_with=tuple(dict.fromkeys(tests)) or change.confirm_with)


def _support(is_named: bool, assessment: Assessment | None) -> str:
    if assessment is None:
        return "A model names it. There was no baseline to check it against."
    if not _has_changed(assessment):
        return "A model names it, and the comparison with the baseline does not bear it out."
    if is_named:
        return "A model names it, and the signals have also left the unit's own baseline."
    causes = "; ".join(meaning_of(cause).words.lower() for cause in assessment.causes)
    return f"The signals have left the unit's own baseline.{causes and f' Likely: {causes}.'}"
