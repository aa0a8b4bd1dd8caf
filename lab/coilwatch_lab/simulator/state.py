"""How a unit is running while it is recorded: its fault, its load, and what else is going on."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite

from coilwatch.errors import BadInputError
from coilwatch.schema.verdicts import DE_ENERGISED, NORMAL, TRANSIENT

GAF_LABELS = (NORMAL, "loose_winding", "loose_bolts", "overload")
CONVNEXT_LABELS = (NORMAL, "short_middle", "short_lower", "axial_deformation", "arc")
LABELS = GAF_LABELS + CONVNEXT_LABELS[1:]

RUNNING_EVENTS = ("tap_change", "fans", "rain", "harmonic_load", "dc_bias")
"""Events that leave a unit in service, and its label as it was."""
EVENT_OF_LABEL = {TRANSIENT: "inrush", DE_ENERGISED: "switching_off"}
EVENTS = (*RUNNING_EVENTS, *EVENT_OF_LABEL.values())
CORPUS_LABELS = (*LABELS, *EVENT_OF_LABEL)

_LIMITS = {"severity": (0, 1), "load": (0, 2), "voltage": (0.8, 1.2), "temperature": (-50, 250)}


@dataclass(frozen=True)
class State:
    label: str = NORMAL
    severity: float = 1.0
    """From 0, no fault at all, to 1, the fault in full."""
    load: float = 0.7
    """Current, per unit of the rating."""
    voltage: float = 1.0
    """Per unit of the rating."""
    temperature: float = 70.0
    """Of the winding, in °C."""
    event: str | None = None
    event_age_s: float = 0.0
    """How long before the recording the event began. Below 0, it begins during the recording."""

    def __post_init__(self) -> None:
        check_choice("label", self.label, LABELS)
        if self.event is not None:
            check_choice("event", self.event, EVENTS)
        check_ranges(self, _LIMITS)
        if not isfinite(self.event_age_s):
            raise BadInputError(f"the event's age is {self.event_age_s}; give it in seconds")

    def severity_of(self, *labels: str) -> float:
        """Return the severity if the fault is one of `labels`, else 0."""
        return self.severity if self.label in labels else 0.0

    @property
    def carried_load(self) -> float:
        """What an ammeter reads: `load`, which an overload raises to between 1 and 1.5."""
        overload = self.severity_of("overload")
        return max(self.load, 1 + 0.5 * overload) if overload else self.load


def check_choice(what: str, given: str, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise BadInputError(
            f"the simulator has no {what} {given!r}; choose from {', '.join(choices)}"
        )


def check_ranges(holder: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Refuse a field of `holder` that is outside its range, or is NaN."""
    for name, (low, high) in ranges.items():
        if not low <= (value := getattr(holder, name)) <= high:
            raise BadInputError(f"the {name} is {value:g}; it must be from {low:g} to {high:g}")
