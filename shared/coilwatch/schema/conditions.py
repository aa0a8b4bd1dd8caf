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
INDICATOR_LIMIT = "indicator_limit"
DC_BIAS = "dc_bias"
HARMONIC_LOAD = "harmonic_load"
UNBALANCED_LOAD = "unbalanced_load"
HUM_CHANGE = "hum_change"
FLOW_CHANGE = "flow_change"
DRIFT = "drift"
SENSOR_DETACHED = "sensor_detached"
SENSOR_MOVED = "sensor_moved"
CLOCK_WRONG = "clock_wrong"
NO_VERDICT = "no_verdict"
DATA_REFUSED = "data_refused"
DATA_LOST = "data_lost"
WINDOWING_BEHIND = "windowing_behind"
TEST = "test"


@dataclass(frozen=True)
class Meaning:
    words: str
    severity: Severity
    confirm_with: tuple[str, ...]
    category: Category = Category.TRANSFORMER
    learnt: bool = False
    """It is a departure from what was learnt of the unit, so `relearn` clears it."""
    latched: bool = False
    """It reports an event, which no data can clear. It closes when it is acknowledged."""

    @property
    def is_alarm(self) -> bool:
        """The transformer is at fault, and needs action."""
        return self.category is Category.TRANSFORMER and self.severity is not Severity.LOW


def _advisory(words: str, *tests: str) -> Meaning:
    return Meaning(words, Severity.LOW, tests, learnt=True)


_SHORT_TESTS = ("turns ratio", "winding resistance")
_OTHERWISE = "torque check if that finds nothing"
"""From the hum alone, looseness can look like a change of the supply."""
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
    "loose_core": Meaning("Loose core laminations", Severity.MEDIUM, ("torque check",)),
    OVERLOAD: Meaning("Overload", Severity.MEDIUM, _HEAT_TESTS),
    ABNORMAL_CHANGE: Meaning(
        "Lasting change from its own baseline", Severity.MEDIUM, ("visual inspection",), learnt=True
    ),
    WINDING_HOT: Meaning("Winding near its temperature limit", Severity.HIGH, _HEAT_TESTS),
    WINDING_OVERHEATED: Meaning(
        "Winding above its temperature limit", Severity.CRITICAL, _HEAT_TESTS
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
    INDICATOR_LIMIT: Meaning(
        "Indicator past the site's limit", Severity.MEDIUM, ("visual inspection",)
    ),
    DC_BIAS: _advisory(
        "Core biased by direct current", "neutral DC current measurement", _OTHERWISE
    ),
    HARMONIC_LOAD: _advisory("Load current rich in harmonics", "power quality survey", _OTHERWISE),
    UNBALANCED_LOAD: _advisory("Load unbalanced between phases", "phase current check"),
    HUM_CHANGE: _advisory(
        "Hum changed as load or a neighbour could change it", "switching log check", _OTHERWISE
    ),
    FLOW_CHANGE: _advisory("Power factor or direction of flow changed", "power quality survey"),
    DRIFT: _advisory("Drifting from its own baseline", "visual inspection"),
    SENSOR_MOVED: Meaning(
        "Sensor has been moved", Severity.LOW, ("mounting check",), Category.MONITORING, learnt=True
    ),
    SENSOR_DETACHED: Meaning(
        "Sensor hears no hum from a running transformer",
        Severity.LOW,
        ("mounting check",),
        Category.MONITORING,
        learnt=True,
    ),
    CLOCK_WRONG: Meaning(
        "Sender's clock is wrong, or its data comes late",
        Severity.LOW,
        ("clock and link check",),
        Category.MONITORING,
    ),
    NO_VERDICT: Meaning(
        "Signals cannot be judged",
        Severity.LOW,
        ("mounting check", "visual inspection"),
        Category.MONITORING,
        learnt=True,
    ),
    DATA_REFUSED: Meaning(
        "Data was set aside",
        Severity.LOW,
        ("sender check", "dead letter check"),
        Category.MONITORING,
        latched=True,
    ),
    DATA_LOST: Meaning(
        "Data was lost", Severity.MEDIUM, ("service check",), Category.MONITORING, latched=True
    ),
    WINDOWING_BEHIND: Meaning(
        "Windowing service is stopped or behind",
        Severity.MEDIUM,
        ("service check",),
        Category.MONITORING,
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
    TEST: Meaning(
        "Test alarm, which needs no action", Severity.LOW, (), Category.TEST, latched=True
    ),
}
CONDITIONS = tuple(_MEANINGS)


def meaning_of(condition: str) -> Meaning:
    """Look a condition up. A label from a site's own model counts as a serious fault."""
    known = _MEANINGS.get(condition)
    return known or Meaning(f"Fault {condition}", Severity.HIGH, ("visual inspection",))
