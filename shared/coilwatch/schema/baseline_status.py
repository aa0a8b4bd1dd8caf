"""What the condition record and an alarm's evidence say of a baseline."""

from pydantic import AwareDatetime, Field

from coilwatch.schema.documents import Form


class Departure(Form):
    """An indicator that has moved from its baseline."""

    indicator: str
    channel: str
    unit: str
    value: float
    expected: float
    deviations: float
    """Standard deviations above (+) or below (−) the expected value."""


class BaselineStatus(Form):
    """How one layout of the asset's sensors compares with its own past."""

    sensors: list[str]
    label: str
    score: float
    """The threshold is 1."""
    progress: float
    """Of commissioning, from 0 to 1."""
    awaiting: str
    departures: list[Departure]
    likely_causes: list[str]
    time: AwareDatetime | None = None
    """When the data that it judged was taken."""
    stale: bool = False
    """That is too long ago to say anything of the present."""
    cannot_see: list[str] = Field(default_factory=list)
    """The faults that these sensors, at this rate, would not show."""
