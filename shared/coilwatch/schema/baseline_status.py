"""What the condition record and an alarm's evidence say of a baseline."""

from dataclasses import dataclass, field

from pydantic import AwareDatetime, with_config

from coilwatch.schema.documents import FORM, Form


@with_config(FORM)
@dataclass(slots=True)
class Departure:
    """An indicator that has moved from its baseline."""

    indicator: str
    channel: str
    unit: str
    value: float
    expected: float
    deviations: float
    """Standard deviations above (+) or below (−) the expected value."""


class Spell(Form):
    """A spell of one of the baseline's conditions, whether or not it has been raised yet."""

    condition: str
    first_seen: AwareDatetime
    last_seen: AwareDatetime
    onset: AwareDatetime
    """When it is estimated to have begun, which for a slow change is before it was seen."""
    rate_per_day: float
    """Of the score, since the onset. The threshold is 1."""
    lasted_s: float = 0.0
    """Grows while the condition is seen, and shrinks while it is not."""
    is_lasting: bool = False
    """It has lasted long enough for an advisory."""


@with_config(FORM)
@dataclass(slots=True)
class DailyScore:
    day: int
    """Since 1970, in UTC."""
    mean: float
    votes: int


@with_config(FORM)
@dataclass(slots=True)
class BaselineStatus:
    """How one layout of the asset's sensors compares with its own past."""

    sensors: list[str]
    label: str
    """`normal`, `abnormal_change`, `unknown`, `de_energised` or `transient`."""
    score: float
    """The worst departure that neither supply nor site explains. The threshold is 1."""
    progress: float
    """Of commissioning, from 0 to 1."""
    awaiting: str
    departures: list[Departure]
    likely_causes: list[str]
    time: AwareDatetime | None = None
    """When the data that it judged was taken."""
    stale: bool = False
    """That is too long ago to say anything of the present."""
    cannot_see: list[str] = field(default_factory=list)
    """The faults that these sensors, at this rate, would not show."""
    change_score: float = 0.0
    """The worst departure, whatever its cause."""
    advisories: list[str] = field(default_factory=list)
    """What the supply, the site or a sensor is doing now. Each is raised only once it lasts."""
    changes: list[Spell] = field(default_factory=list)
    today: DailyScore | None = None
    daily_scores: list[float | None] = field(default_factory=list)
    """The mean of `score` on each day before `today`, oldest first; null for a day with none."""
    added_states: int = 0
    """Healthy states that operators have added, by closing an incident as a false alarm."""
