"""The JSON records from which the console draws an asset: hourly trends, and its latest window."""

from pydantic import AwareDatetime, Field

from coilwatch.schema.documents import Document

LOAD, VOLTAGE, TEMPERATURE, SCORE = "load_pu", "voltage_pu", "temperature_c", "baseline_score"


class Trend(Document):
    """A record of the trends topic. Late data adds records for an hour; merge them by count."""

    asset: str
    hour: AwareDatetime
    means: dict[str, float] = Field(default_factory=dict)
    """By indicator, and also LOAD, VOLTAGE, TEMPERATURE and SCORE where they are known."""
    counts: dict[str, int] = Field(default_factory=dict)
    expected: list[float | None] = Field(default_factory=list)
    """What the baseline expected of each of `means`, in their order. Empty with no baseline."""


class Snapshot(Document):
    """A record of the snapshots topic, keyed by asset, a NUL and the layout of its sensors."""

    asset: str
    time: AwareDatetime
    window_base64: str
    """A protobuf WindowRecord."""
    indicators: dict[str, float]
    expected: dict[str, float]
    """The indicators as the baseline expects them. Empty while it is commissioning."""
