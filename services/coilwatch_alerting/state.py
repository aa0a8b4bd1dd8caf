"""All that alerting knows of one asset. It is stored with the events that it sends."""

from dataclasses import dataclass, field

from pydantic import Field

from coilwatch.baseline.detector import Baseline
from coilwatch.schema.alarms import Alert, AssetCondition, BaselineStatus, Health, Opinion, Receipt
from coilwatch.schema.documents import Document, utc
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.windows import Window
from coilwatch_alerting.alarms.incidents import Incidents
from coilwatch_alerting.rules.debounce import Debouncer
from coilwatch_alerting.rules.limits import Readings
from coilwatch_alerting.rules.policy import Policy
from coilwatch_alerting.rules.silence import Cadence
from coilwatch_alerting.rules.voting import Ballots


class AssetState(Document):
    ballots: Ballots = Field(default_factory=Ballots)
    panel: Debouncer = Field(default_factory=Debouncer)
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
class PendingOutputs:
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
    watches: dict[str, Baseline] = field(default_factory=dict)
    """By layout. They are large and seldom change, so each is stored apart."""
    suspects: dict[str, Window] = field(default_factory=dict)
    """By id: the windows behind recent votes for a fault that has not yet been raised."""
    snapshot_at_ns: dict[str, int] = field(default_factory=dict)
    news: PendingOutputs = field(default_factory=PendingOutputs)

    def take_pending(self) -> PendingOutputs:
        news, self.news = self.news, PendingOutputs()
        return news

    @property
    def heard_ns(self) -> int | None:
        return max((cadence.heard_ns for cadence in self.state.cadences.values()), default=None)

    def condition(self, now_ns: int) -> AssetCondition:
        state = self.state
        return AssetCondition(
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
