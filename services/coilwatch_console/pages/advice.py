"""A fault in an operator's words: what is seen, how soon to act, and what to do next."""

from coilwatch.features.catalogue import JOINER
from coilwatch.indicator_words import words_of
from coilwatch.reports.formatting import ACT_WHEN, number
from coilwatch.schema import conditions
from coilwatch.schema.baseline_status import Departure
from coilwatch.schema.conditions import Category, Severity, meaning_of
from coilwatch.schema.faults import HEAT, UNNAMED, Fault, family_of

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
    severity = fault.lead.severity
    return f"{'Check' if severity is Severity.LOW else 'Act'} {ACT_WHEN[severity]}"


def next_step(fault: Fault) -> str:
    lead = fault.lead
    usual = _COOL if family_of(lead.condition) == HEAT else _NEXT_BY_CATEGORY[lead.category]
    step = _NEXT.get(lead.condition, usual)
    if lead.category is Category.TRANSFORMER and not any(one.active for one in fault.alarms):
        return "It has stopped showing, which is no proof that it is gone. Tell the duty engineer."
    return step


def also_found(fault: Fault) -> list[str]:
    """Return the words of its other incidents that name something, and are present."""
    named = (one for one in fault.alarms[1:] if one.active and one.condition not in UNNAMED)
    return [meaning_of(one.condition).words for one in named]


def what_is_seen(fault: Fault) -> str:
    """Return a sentence or two on the measurements. It names no model."""
    lead, evidence = fault.lead, fault.lead.evidence
    words = meaning_of(lead.condition).words
    if evidence.summary.startswith(f"{words}: "):
        detail = evidence.summary.removeprefix(f"{words}: ")
        return detail[:1].upper() + detail[1:]
    if lead.category is not Category.TRANSFORMER:
        return evidence.summary.removeprefix(f"{words}.").strip()
    quoted = (one for alarm in fault.alarms for one in alarm.evidence.indicators)
    moved = [one for one in quoted if abs(one.deviations) >= 3]
    if not moved:
        kinds = dict.fromkeys(name.partition(" ")[0] for name in evidence.sensors)
        return f"Its pattern shows in the {' and '.join(kinds)} signal."
    # One channel's indicator is easier to picture than a pair's.
    seen = _in_words(min(moved, key=lambda one: JOINER in one.indicator))
    causes = [meaning_of(cause).words.lower() for cause in evidence.likely_causes[:2]]
    return f"{seen} This could be {', or '.join(causes)}." if causes else seen


def _in_words(moved: Departure) -> str:
    what = words_of(moved.indicator).title.replace(", ", " at ", 1)
    if moved.unit == "dB" or min(moved.value, moved.expected) <= 0:
        value, usual = (f"{number(n)} {moved.unit}".rstrip() for n in (moved.value, moved.expected))
        return f"{what} is {value}, against {usual} when healthy."
    ratio = moved.value / moved.expected
    if ratio >= 2:
        return f"{what} is {number(round(ratio, 1))} times the usual for this load."
    way = "higher" if ratio > 1 else "lower"
    return f"{what} is {abs(ratio - 1):.0%} {way} than usual for this load."
