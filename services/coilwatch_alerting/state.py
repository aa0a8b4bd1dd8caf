"""All that alerting knows of one asset. It is stored with the events that it sends."""

from dataclasses import dataclass, field

from pydantic import Field

from coilwatch.baseline.watch import Watch
from coilwatch.contract import Alert, BaselineStatus, Condition, Health, Opinion, Receipt
from coilwatch.documents import Document, utc
from coilwatch.history import Snapshot, Trend
from coilwatch.predictions import NORMAL
from coilwatch.windows import Window
from coilwatch_alerting.cadence import Cadence
from coilwatch_alerting.incidents import Incidents
from coilwatch_alerting.operating import Readings
from coilwatch_alerting.persistence import Panel
from coilwatch_alerting.policy import Policy
from coilwatch_alerting.votes import Ballots


class AssetState(Document):
    ballots: Ballots = Field(default_factory=Ballots)
    panel: Panel = Field(default_factory=Panel)
    incidents: Incidents = Field(default_factory=Incidents)
    readings: Readings = Field(default_factory=Readings)
    arc_streaks: dict[str, int] = Field(default_factory=dict)
    """By seat: sure arc windows in a row."""
    opinions: dict[str, Opinion] = Field(default_factory=dict)
    """By seat."""
    baselines: dict[str, BaselineStatus] = Field(default_factory=dict)
    """By layout."""
    cadences: dict[str, Cadence] = Field(default_factory=dict)
    """By sensor."""
    judged_ns: int = 0
    """By our clock: when a window last came."""
    doubted: bool = False
    """A latest vote names a fault, which has not persisted yet, or whose incident was closed."""
    windows: int = 0
    not_judged: dict[str, int] = Field(default_factory=dict)
    """By model: how many of the windows it missed."""
    out_of_service: bool = False
    receipts: list[Receipt] = Field(default_factory=list)
    obeyed: list[str] = Field(default_factory=list)
    trend: Trend | None = None
    """The hour that is being summed."""
    healthy_kept: int = 0
    healthy_kept_ns: int = 0

    @property
    def latest_labels(self) -> set[str]:
        by_models = {opinion.label for opinion in self.opinions.values()}
        return by_models | {status.label for status in self.baselines.values()}


@dataclass
class News:
    """What an asset has to publish."""

    alerts: list[Alert] = field(default_factory=list)
    kept: list[tuple[Window, str]] = field(default_factory=list)
    """Each with the incident that it supports, or with nothing if it is healthy."""
    trends: list[Trend] = field(default_factory=list)
    snapshots: dict[str, Snapshot] = field(default_factory=dict)
    """By layout."""
    changed: bool = False
    """The state must be stored."""


@dataclass
class Asset:
    name: str
    policy: Policy = field(default_factory=Policy)
    state: AssetState = field(default_factory=AssetState)
    watches: dict[str, Watch] = field(default_factory=dict)
    """By layout. They are large and seldom change, so each is stored apart."""
    suspects: dict[str, Window] = field(default_factory=dict)
    """By id: the windows behind recent votes for a fault that has not yet been raised."""
    snapshot_at_ns: dict[str, int] = field(default_factory=dict)
    news: News = field(default_factory=News)

    def take_news(self) -> News:
        news, self.news = self.news, News()
        return news

    @property
    def heard_ns(self) -> int | None:
        return max((cadence.heard_ns for cadence in self.state.cadences.values()), default=None)

    def condition(self, now_ns: int) -> Condition:
        state = self.state
        return Condition(
            asset=self.name,
            sequence=state.incidents.sequence,
            time=utc(now_ns),
            health=self.health(now_ns),
            heard=None if self.heard_ns is None else utc(self.heard_ns),
            nameplate=self.policy.nameplate,
            alarms=list(state.incidents.alarms.values()),
            models=list(state.opinions.values()),
            baselines=list(state.baselines.values()),
            load_pu=state.readings.latest("load"),
            voltage_pu=state.readings.latest("voltage"),
            temperatures_c=state.readings.temperatures_c,
            receipts=state.receipts,
            windows=state.windows,
            not_judged=state.not_judged,
        )

    def is_quiet(self, since_ns: int, now_ns: int) -> bool:
        """Tell whether more time has passed than any of its sensors takes between reports."""
        patience = (c.patience_ns(self.policy.cadence_s) for c in self.state.cadences.values())
        return now_ns - since_ns > max(patience, default=0)

    def health(self, now_ns: int) -> Health:
        state = self.state
        if state.out_of_service:
            return "out_of_service"
        if state.incidents.transformer_in_alarm:
            return "alarm"
        is_fresh = not self.is_quiet(state.judged_ns, now_ns)
        is_sound = NORMAL in state.latest_labels and not state.doubted
        return "normal" if is_sound and is_fresh else "unknown"
