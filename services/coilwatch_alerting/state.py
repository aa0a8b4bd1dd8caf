"""All that alerting knows of one asset. It is stored with the events that it sends."""

from dataclasses import dataclass, field

from pydantic import Field

from coilwatch.baseline.detector import Baseline, OperatingReadings
from coilwatch.schema import protobuf
from coilwatch.schema.alarms import Alert, AssetCondition, Health, Opinion, Receipt
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.documents import Document, utc
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.windows import Window
from coilwatch_alerting.alarms.incidents import Incidents
from coilwatch_alerting.parts import PartKind, Parts
from coilwatch_alerting.rules.debounce import Debouncer
from coilwatch_alerting.rules.limits import Readings
from coilwatch_alerting.rules.policy import Policy
from coilwatch_alerting.rules.silence import Cadence
from coilwatch_alerting.rules.voting import Ballots


@dataclass(frozen=True)
class Suspect:
    window: Window
    revision = 0

    def to_bytes(self) -> bytes:
        return protobuf.write_evidence_record(self.window, "")


BASELINES = PartKind("baseline", Baseline.from_bytes)
SUSPECTS = PartKind("suspect", lambda value: Suspect(protobuf.read_evidence_record(value)[0]))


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
    parts: Parts = field(default_factory=Parts)
    snapshot_at_ns: dict[str, int] = field(default_factory=dict)
    pending: PendingOutputs = field(default_factory=PendingOutputs)

    @property
    def baselines(self) -> dict[str, Baseline]:
        """By layout."""
        return self.parts.of(BASELINES)

    @property
    def suspects(self) -> dict[str, Suspect]:
        """By id: the windows behind recent votes for a fault that has not yet been raised."""
        return self.parts.of(SUSPECTS)

    def operating_at(self, time_ns: int, backfill: bool = False) -> OperatingReadings:
        """Return the readings nearest to a time: live ones, or those of the history."""
        return self.state.readings.operating_at(time_ns)

    def take_pending(self) -> PendingOutputs:
        pending, self.pending = self.pending, PendingOutputs()
        return pending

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
            watch_list=state.incidents.on_watch_list,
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
