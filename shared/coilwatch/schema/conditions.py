"""The conditions that an alarm can name: how urgent each is, and which test confirms it."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    """When to act: critical at once, high in this shift, medium in a week, low when convenient."""

    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Category(StrEnum):
    """Whether the transformer is at fault, or the means of watching it, or nothing."""

    TRANSFORMER = "transformer"
    MONITORING = "monitoring"
    TEST = "test"


def is_advisory(category: Category, severity: Severity) -> bool:
    """An advisory puts a unit on the watch list. It pages nobody, and leaves its health alone."""
    return category is Category.TRANSFORMER and severity is Severity.LOW


ARC = "arc"
OVERLOAD = "overload"
ABNORMAL_CHANGE = "abnormal_change"
WINDING_HOT = "winding_hot"
WINDING_OVERHEATED = "winding_overheated"
COOLING_DEGRADED = "cooling_degraded"
WINDING_HOTTER = "winding_hotter"
WINDINGS_UNEVEN = "windings_uneven"
FAST_RISE = "fast_temperature_rise"
SENSOR_STUCK = "sensor_stuck"
SENSOR_DEAD = "sensor_dead"
SENSOR_CLIPPED = "sensor_clipped"
SENSOR_SILENT = "sensor_silent"
INFERENCE_ABSENT = "inference_absent"
TEST = "test"


@dataclass(frozen=True)
class Meaning:
    words: str
    severity: Severity
    confirm_with: tuple[str, ...]
    category: Category = Category.TRANSFORMER
    learnt: bool = False
    """It is a departure from what was learnt of the unit, so `relearn` clears it."""

    @property
    def is_alarm(self) -> bool:
        """The transformer is at fault, and needs action."""
        return self.category is Category.TRANSFORMER and self.severity is not Severity.LOW


_SHORT_TESTS = ("turns ratio", "winding resistance")
_HEAT_TESTS = ("load and cooling check", "thermal imaging")
_COOLING_TESTS = ("fan and airflow check", "thermal imaging")
_MEANINGS = {
    ARC: Meaning("Arc discharge", Severity.CRITICAL, ("discharge survey",)),
    "short_middle": Meaning("Shorted turns in mid-winding", Severity.CRITICAL, _SHORT_TESTS),
    "short_lower": Meaning("Shorted turns in the lower winding", Severity.CRITICAL, _SHORT_TESTS),
    "axial_deformation": Meaning(
        "Winding deformed axially", Severity.HIGH, ("frequency response",)
    ),
    "loose_winding": Meaning(
        "Loose winding", Severity.MEDIUM, ("torque check", "frequency response")
    ),
    "loose_bolts": Meaning("Loose bolts", Severity.MEDIUM, ("torque check",)),
    OVERLOAD: Meaning("Overload", Severity.MEDIUM, _HEAT_TESTS),
    ABNORMAL_CHANGE: Meaning(
        "Lasting change from its own baseline", Severity.MEDIUM, ("visual inspection",), learnt=True
    ),
    WINDING_HOT: Meaning("Winding near its insulation's limit", Severity.HIGH, _HEAT_TESTS),
    WINDING_OVERHEATED: Meaning(
        "Winding above its insulation's limit", Severity.CRITICAL, _HEAT_TESTS
    ),
    COOLING_DEGRADED: Meaning(
        "Windings hotter than load and ambient explain",
        Severity.MEDIUM,
        _COOLING_TESTS,
        learnt=True,
    ),
    WINDING_HOTTER: Meaning(
        "One winding hotter than the others", Severity.MEDIUM, _COOLING_TESTS, learnt=True
    ),
    WINDINGS_UNEVEN: Meaning(
        "Windings at uneven temperatures", Severity.LOW, _COOLING_TESTS, learnt=True
    ),
    FAST_RISE: Meaning(
        "Temperature rising too fast for the load", Severity.HIGH, _COOLING_TESTS, learnt=True
    ),
    SENSOR_STUCK: Meaning(
        "Temperature probe is stuck", Severity.LOW, ("sensor and cable check",), Category.MONITORING
    ),
    SENSOR_DEAD: Meaning(
        "Sensor gives no usable signal",
        Severity.LOW,
        ("sensor and cable check",),
        Category.MONITORING,
    ),
    SENSOR_CLIPPED: Meaning(
        "Sensor is clipping", Severity.LOW, ("gain and range check",), Category.MONITORING
    ),
    SENSOR_SILENT: Meaning(
        "Sensor has stopped reporting",
        Severity.LOW,
        ("sender and link check",),
        Category.MONITORING,
    ),
    INFERENCE_ABSENT: Meaning(
        "Inference service is absent", Severity.MEDIUM, ("service check",), Category.MONITORING
    ),
    TEST: Meaning("Test alarm, which needs no action", Severity.LOW, (), Category.TEST),
}
CONDITIONS = tuple(_MEANINGS)


def meaning_of(condition: str) -> Meaning:
    """Look a condition up. A label from a site's own model counts as a serious fault."""
    own = Meaning(f"Fault {condition}", Severity.HIGH, ("visual inspection",))
    return _MEANINGS.get(condition, own)
