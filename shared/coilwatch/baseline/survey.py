"""One recording of each of many units, with no history, compared and ranked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from coilwatch.baseline.assessment import IndicatorDeparture
from coilwatch.baseline.model import Activity
from coilwatch.baseline.observation import Observation, OperatingReadings
from coilwatch.baseline.peer_comparison import (
    FEWEST_FELLOWS,
    Outlier,
    compare_loudness,
    compare_units,
)
from coilwatch.baseline.recordings import overview, unseen
from coilwatch.errors import BadInputError
from coilwatch.signals.recording import Recording

_REASONS = 3
_NOTABLE_SCORE = 0.5


@dataclass(frozen=True)
class SurveyedUnit:
    name: str
    score: float | None
    """From 1 on, it differs from the others by more than like units do. None if not compared."""
    reasons: tuple[IndicatorDeparture, ...]
    """Against the median of all, worst first."""
    remark: str
    """Why it, or one of its sensors, was not compared."""
    unseen: Mapping[str, str]
    """The faults that its recording would not show, each with a sentence that says why."""


def survey(recordings: Iterable[tuple[str, Recording]]) -> list[SurveyedUnit]:
    """Rank named recordings, the oddest first and those that cannot be compared last."""
    measured, remarks, blind = {}, {}, {}
    for name, recording in recordings:
        measured[name], remarks[name] = _while_running(overview(recording))
        blind[name] = unseen(recording)
    compared = sorted(
        compare_units(measured) + compare_loudness(measured), key=lambda one: -one.score
    )
    if not compared:
        raise BadInputError(
            f"a survey needs {FEWEST_FELLOWS} or more running units with the same kind of sensor, "
            f"and {sum(map(bool, measured.values()))} of {len(measured)} recordings show one. "
            "Give more recordings, or check --signal and --line-hz."
        )
    by_unit: dict[str, list[Outlier]] = {name: [] for name in measured}
    for one in compared:
        by_unit[one.name].append(one)
    units = [
        SurveyedUnit(
            name,
            own[0].score if own else None,
            tuple(one.departure for one in own[:_REASONS] if one.score >= _NOTABLE_SCORE),
            remarks[name] or ("" if own else "Too few other units have such sensors."),
            blind[name],
        )
        for name, own in by_unit.items()
    ]
    return sorted(units, key=lambda unit: (unit.score is None, -(unit.score or 0)))


def _while_running(indicators: Mapping[str, float]) -> tuple[dict[str, float], str]:
    """Keep the sensors that show the unit in service. The ratios of mere noise mean nothing."""
    observation = Observation.of(indicators, OperatingReadings())
    sensors = [sensor for sensor in observation.sensors.values() if not sensor.is_axis]
    kept = [sensor for sensor in sensors if observation.is_steady(sensor.prefix)]
    words = {Activity.SILENT: "no hum", Activity.UNLOADED: "no current", Activity.INRUSH: "inrush"}
    remarks = [
        f"{sensor.words} shows {words[observation.activities[sensor.prefix]]}."
        for sensor in sensors
        if sensor not in kept
    ]
    remark = " ".join(remarks) if sensors else "It has no usable channel."
    return {name: indicators[name] for sensor in kept for name in sensor.names}, remark
