"""What a baseline says of one observation, and what may lie behind it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from coilwatch.baseline.commissioning import CommissioningProgress
from coilwatch.baseline.model import Activity, Deviation, PastComparison
from coilwatch.baseline.observation import Observation
from coilwatch.baseline.reservoir import Reservoir
from coilwatch.features.catalogue import ALL, Spectrum, describe, spectra
from coilwatch.schema.conditions import ABNORMAL_CHANGE, CONDITIONS, SENSOR_DETACHED
from coilwatch.schema.verdicts import DE_ENERGISED, NORMAL, TRANSIENT, UNKNOWN

__all__ = ["ABNORMAL_CHANGE", "Assessment", "IndicatorDeparture", "SensorComparison", "assess"]

_DEPARTURES_SHOWN = 5


@dataclass(frozen=True)
class IndicatorDeparture:
    indicator: str
    channel: str
    unit: str
    value: float
    expected: float
    deviations: float
    """Standard deviations, signed."""

    @classmethod
    def of(
        cls, indicator: str, value: float, expected: float, deviations: float
    ) -> "IndicatorDeparture":
        about = describe(indicator)
        return cls(indicator, about.channel, about.unit, value, expected, deviations)

    @property
    def words(self) -> str:
        about = describe(self.indicator)
        where = about.kind if self.channel == ALL else f"{about.kind} {self.channel}"
        return (
            f"{where}: {about.meaning} is {self.value:.3g} {self.unit}, "
            f"against {self.expected:.3g} expected ({self.deviations:+.1f} standard deviations)"
        )


class SensorComparison(NamedTuple):
    reservoir: Reservoir
    comparison: PastComparison

    def conditions(self, limit: float) -> set[str]:
        """Return the alarm and the advisories that this sensor shows."""
        return {*self.comparison.advisories} | {
            ABNORMAL_CHANGE if abs(one.unexplained) >= limit else one.explanation
            for one in self.comparison.deviations
            if abs(one.total) >= limit
        }


@dataclass(frozen=True)
class Assessment:
    label: str
    """`normal`; ABNORMAL_CHANGE; the advisory that explains a change past the threshold; or, where
    none of those can be said, `unknown`, `de_energised` or `transient`."""
    score: float
    """The worst departure, whatever its cause. The threshold is 1; 0 if nothing was judged."""
    progress: CommissioningProgress
    departures: tuple[IndicatorDeparture, ...] = ()
    """The few worst, worst first."""
    causes: tuple[str, ...] = ()
    """Likely faults, the likeliest first. Empty unless the label is ABNORMAL_CHANGE."""
    fault_score: float = 0.0
    """The worst departure that neither supply nor site explains. From 1 on it is abnormal."""
    advisories: tuple[str, ...] = ()
    """What the supply, the site or a sensor is doing, the one behind the worst departure first."""
    unseen: Mapping[str, str] = field(default_factory=dict)
    """The faults that the judged sensors would not show, each with a sentence that says why."""
    is_whole: bool = False
    """Every commissioned sensor could judge. Only such a verdict may help to clear an alarm."""
    compared: Sequence[SensorComparison] = field(default=(), repr=False, compare=False)

    @property
    def anomalous(self) -> bool | None:
        """Whether there is any change past the threshold. None if that could not be judged."""
        return True if self.score >= 1 else False if self.label == NORMAL else None

    @property
    def is_decided(self) -> bool:
        return self.anomalous is not None

    @cached_property
    def expected(self) -> Mapping[str, float]:
        """Each indicator as a healthy asset would show it now."""
        expected: dict[str, float] = {}
        for reservoir, comparison in self.compared:
            expected.update(zip(reservoir.names, comparison.expected, strict=True))
        return expected

    @property
    def expected_spectra(self) -> tuple[Spectrum, ...]:
        return spectra(self.expected)


def assess(
    observation: Observation,
    compared: Sequence[SensorComparison],
    progress: CommissioningProgress,
    limit: float,
    unseen: Mapping[str, str],
) -> Assessment:
    """Join the sensors' comparisons. `limit` is the threshold, in standard deviations."""
    found = [(deviation, one) for one in compared for deviation in one.comparison.deviations]
    totals = [abs(deviation.total) for deviation, _ in found]
    faults = [abs(deviation.unexplained) for deviation, _ in found]
    score, fault_score = max(totals, default=0.0) / limit, max(faults, default=0.0) / limit
    sizes = faults if fault_score >= 1 else totals
    worst = sorted(range(len(found)), key=sizes.__getitem__, reverse=True)
    explained = [found[n][0].explanation for n in worst if totals[n] >= limit > faults[n]]
    advisories = explained + [name for one in compared for name in one.comparison.advisories]

    state, has_lost_a_sensor = _service_state(observation, compared)
    if has_lost_a_sensor:
        advisories.append(SENSOR_DETACHED)
    judges = [one.comparison for one in compared if one.reservoir.kind.definition.faults]
    is_whole = bool(judges) and not any(one.undecided for one in judges)
    if fault_score >= 1:
        label = ABNORMAL_CHANGE
    elif state:
        label = state
    elif explained:
        label = explained[0]
    else:
        label = NORMAL if is_whole else UNKNOWN

    departures: dict[str, IndicatorDeparture] = {}
    for deviation, one in (found[n] for n in worst[:_DEPARTURES_SHOWN]):
        if deviation.total and deviation.indicator in observation.indicators:
            departures.setdefault(deviation.indicator, _departure(deviation, one, observation))
    causes = _likely_causes(compared, limit) if fault_score >= 1 else ()
    return Assessment(
        label, score, progress, tuple(departures.values()), causes,
        fault_score, tuple(dict.fromkeys(advisories)), unseen, is_whole, compared,
    )  # fmt: skip


def _service_state(
    observation: Observation, compared: Sequence[SensorComparison]
) -> tuple[str | None, bool]:
    """Return `de_energised`, `transient` or None, and whether a sensor is silent on a running unit.

    Any sign of running outweighs silence, since a sensor can fall off and a reading can be wrong.
    """
    activities = dict(observation.activities)
    for reservoir, comparison in compared:
        # A sensor's own past knows better what silence is, and an axis alone says nothing.
        if comparison.undecided == DE_ENERGISED and reservoir.sensor in activities:
            activities[reservoir.sensor] = Activity.SILENT
        elif comparison.undecided == TRANSIENT:
            activities[reservoir.sensor] = Activity.INRUSH
        elif comparison.undecided or activities.get(reservoir.sensor) is Activity.SILENT:
            activities.pop(reservoir.sensor, None)
    shown = set(activities.values())
    if Activity.INRUSH in shown:
        return TRANSIENT, False
    if Activity.RUNNING in shown or observation.reads_energised:
        return None, Activity.SILENT in shown
    is_silent = Activity.SILENT in shown or (
        bool(compared) and all(one.comparison.undecided == DE_ENERGISED for one in compared)
    )
    return DE_ENERGISED if is_silent or observation.reads_energised is False else None, False


def _departure(
    deviation: Deviation, one: SensorComparison, observation: Observation
) -> IndicatorDeparture:
    name = deviation.indicator
    expected = one.comparison.expected[one.reservoir.names.index(name)]
    return IndicatorDeparture.of(name, observation.indicators[name], expected, deviation.total)


def _likely_causes(compared: Sequence[SensorComparison], limit: float) -> tuple[str, ...]:
    """Return the faults that fit, those of the sensor with the gravest first.

    A short or an arc also moves the hum. It is left out where the sensor that is made for it could
    judge, and found nothing.
    """
    lists, excluded = [], set[str]()
    for one in compared:
        definition = one.reservoir.kind.definition
        if ABNORMAL_CHANGE in one.conditions(limit):
            lists.append((definition.faults, definition.causes(one.comparison.deviations, limit)))
        elif not one.comparison.undecided:
            excluded |= definition.faults.keys()
    lists.sort(key=lambda pair: _gravity(pair[0]))
    causes = (c for own, listed in lists for c in listed if c in own or c not in excluded)
    return tuple(dict.fromkeys(causes))


def _gravity(faults: Collection[str]) -> int:
    return next((n for n, name in enumerate(CONDITIONS) if name in faults), len(CONDITIONS))
