"""A fault in an operator's words: what is seen, how soon to act, and what to do next."""

from coilwatch.indicator_words import words_of
from coilwatch.schema import conditions
from coilwatch.schema.conditions import Category, Severity, meaning_of
from coilwatch.schema.faults import HEAT, Fault, family_of
from coilwatch_console.pages.wording import number

_HOW_SOON = {
    Severity.CRITICAL: "Act now",
    Severity.HIGH: "Act in this shift",
    Severity.MEDIUM: "Act within a week",
    Severity.LOW: "Check when convenient",
}
_TAKE_OFF = "Call the duty engineer, and prepare to take the unit off load."
_COOL = "Check that the fans run and the air paths are clear."
_NEXT = {
    conditions.ARC: f"Keep people clear of the unit. {_TAKE_OFF}",
    "short_middle": _TAKE_OFF,
    "short_lower": _TAKE_OFF,
    "axial_deformation": "Tell the duty engineer, and keep the load down until it is tested.",
    "loose_winding": "Ask maintenance to plan an outage.",
    "loose_bolts": "Ask maintenance to plan an outage.",
    conditions.OVERLOAD: "Move load to another unit, and watch the temperatures.",
    conditions.WINDING_OVERHEATED: f"Reduce the load. {_COOL} Call the duty engineer.",
    conditions.WINDING_HOT: f"{_COOL} Reduce the load if it goes on rising.",
    conditions.FAST_RISE: f"{_COOL} Be ready to reduce the load.",
    conditions.ABNORMAL_CHANGE: "Find out if the unit was worked on, and ask an engineer to look.",
}
_NEXT_BY_CATEGORY = {
    Category.TRANSFORMER: "Ask an engineer to look at the evidence.",
    Category.MONITORING: "Tell whoever looks after the sensors. It is no fault of the transformer.",
    Category.TEST: "Acknowledge it.",
}


def how_soon(fault: Fault) -> str:
    return _HOW_SOON[fault.lead.severity]


def next_step(fault: Fault) -> str:
    lead = fault.lead
    usual = _COOL if family_of(lead.condition) == HEAT else _NEXT_BY_CATEGORY[lead.category]
    step = _NEXT.get(lead.condition, usual)
    if lead.category is Category.TRANSFORMER and not any(one.active for one in fault.alarms):
        return "It has stopped showing, which is no proof that it is gone. Tell the duty engineer."
    return step


def confirming_tests(fault: Fault) -> list[str]:
    return fault.lead.evidence.confirm_with


def what_is_seen(fault: Fault) -> str:
    """Return a sentence or two on the measurements. It names no model."""
    lead, evidence = fault.lead, fault.lead.evidence
    words = meaning_of(lead.condition).words
    if evidence.summary.startswith(f"{words}: "):
        detail = evidence.summary.removeprefix(f"{words}: ")
        return detail[:1].upper() + detail[1:]
    if lead.category is not Category.TRANSFORMER:
        return evidence.summary.removeprefix(f"{words}.").strip()
    moved = (one for alarm in fault.alarms for one in alarm.evidence.indicators[:1])
    if (worst := next((one for one in moved if abs(one.deviations) >= 3), None)) is None:
        return f"Its pattern shows in the signal of: {', '.join(evidence.sensors)}."
    value, usual = (f"{number(n)} {worst.unit}".rstrip() for n in (worst.value, worst.expected))
    seen = f"{words_of(worst.indicator).title}: {value}, where {usual} is usual at this load."
    causes = [meaning_of(cause).words.lower() for cause in evidence.likely_causes[:2]]
    return f"{seen} This could be {', or '.join(causes)}." if causes else seen
