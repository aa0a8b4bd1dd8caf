"""All that alerting knows of one asset.

The field names of `AssetState`, and of all that it holds, are its stored format. A field that is
renamed or removed needs a step in `state_format`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pydantic import ConfigDict, Field, with_config

from coilwatch.baseline.assessment import IndicatorDeparture
from coilwatch.baseline.detector import Baseline, OperatingReadings
from coilwatch.schema import protobuf
from coilwatch.schema.alarms import Alert, Opinion, Receipt
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.documents import Document
from coilwatch.schema.trends import Snapshot, Trend
from coilwatch.signals.windows import Window
from coilwatch_alerting.alarms.incidents import Incidents
from coilwatch_alerting.parts import PartKind, Parts
from coilwatch_alerting.rules.backfill import History
from coilwatch_alerting.rules.clocks import SenderClock, Timing
from coilwatch_alerting.rules.debounce import Debouncer
from coilwatch_alerting.rules.open_trend import OpenTrend
from coilwatch_alerting.rules.policy import Policy
from coilwatch_alerting.rules.readings import RecentReadings
from coilwatch_alerting.rules.silence import LEAST_PATIENCE_NS, Cadence
from coilwatch_alerting.rules.voting import Ballot


@dataclass(slots=True)
class Sensor:
    """A waveform source or a quantity of the readings, from which live data has come."""

    cadence: Cadence
    clock: SenderClock = field(default_factory=SenderClock)
    """Of a reading's sensor. Waveforms are timed by their layout's."""
    taken_ns: int = 0
    """The time of its newest data, but never after that data's arrival."""
    value: float | None = None
    """Of a reading at that time, if it was valid."""
    is_redated: bool = False
    """That reading came from a wrong clock, and `taken_ns` is its arrival."""


@dataclass(slots=True)
class Layout:
    """A set of waveform sensors that are captured together."""

    sensors: list[str]
    only_capture: str = ""
    """The key of its capture, until it has had a second."""
    heard_ns: int = 0
    clock: SenderClock = field(default_factory=SenderClock)
    ballot_ns: int = 0
    """The time of its latest vote. An older verdict has missed that data."""
    opinions: dict[str, Opinion] = field(default_factory=dict)
    """By model."""
    arc_streaks: dict[str, int] = field(default_factory=dict)
    """By model: sure arc windows in a row."""
    de_energised_since_ns: int = 0
    undecided_since_ns: int = 0


@with_config(ConfigDict(extra="forbid"))
@dataclass(slots=True)
class AssetState:
    version: int = 2
    incidents: Incidents = field(default_factory=Incidents)
    debouncer: Debouncer = field(default_factory=Debouncer)
    sensors: dict[str, Sensor] = field(default_factory=dict)
    layouts: dict[str, Layout] = field(default_factory=dict)
    baselines: dict[str, BaselineStatus] = field(default_factory=dict)
    """By layout."""
    readings: RecentReadings = field(default_factory=RecentReadings)
    next_index: dict[str, int] = field(default_factory=dict)
    """By recent capture's key. Its windows come in order, so an earlier index is a repeat."""
    overloaded_since_ns: int | None = None
    limits_applied: list[str] = field(default_factory=list)
    """The patterns of the site's limits that have matched an indicator."""
    windows: int = 0
    not_judged: dict[str, int] = field(default_factory=dict)
    """By model: how many of the windows it missed."""
    out_of_service: bool = False
    returned_ns: int = 0
    """When it last returned to service. No older data says anything of the present."""
    awaited_since_ns: int = 0
    """Since when data has been expected of an asset with no known sensor. Otherwise 0."""
    removed: bool = False
    """Only its sequence and its commands' ids are kept, in case the name comes back."""
    receipts: list[Receipt] = field(default_factory=list)
    commands_known_from_ns: int = 0
    """Commands from before then have been applied, though their ids were not kept."""
    trends: dict[str, OpenTrend] = field(default_factory=dict)
    """The hours that are being summed: `live` and `backfill`."""
    healthy_kept: int = 0
    healthy_kept_ns: int = 0

    def is_repeat(self, window: Window) -> bool:
        return window.index < self.next_index.get(window.capture.key, 0)


@dataclass(frozen=True)
class Suspect:
    """The window behind a recent vote for a fault that has not yet been raised."""

    window: Window
    revision = 0

    def to_bytes(self) -> bytes:
        return protobuf.write_evidence_record(self.window, "")


class CommandIds(Document):
    """The hashed ids of the applied commands that start with the same two digits."""

    hashes: list[str] = Field(default_factory=list)

    @property
    def revision(self) -> int:
        return len(self.hashes)


BASELINES = PartKind("baseline", Baseline.from_bytes)
SUSPECTS = PartKind("suspect", lambda value: Suspect(protobuf.read_evidence_record(value)[0]))
BALLOTS = PartKind("ballot", Ballot.from_bytes)
HISTORY = PartKind("history", History.from_bytes)
COMMAND_IDS = PartKind("commands", CommandIds.from_bytes)


@dataclass(slots=True)
class PendingOutputs:
    """What an asset has to publish."""

    alerts: list[Alert] = field(default_factory=list)
    kept: list[tuple[Window, str]] = field(default_factory=list)
    """Each with the incident that it supports, or with nothing if it is healthy."""
    trends: list[Trend] = field(default_factory=list)
    snapshots: dict[str, Snapshot | None] = field(default_factory=dict)
    """By layout. None deletes the layout's snapshot."""
    changed: bool = False
    """The state must be stored."""
    departures: dict[str, Sequence[IndicatorDeparture]] = field(default_factory=dict)
    """By the id of each window that the baseline has judged by itself, for an alarm to quote."""


@dataclass(slots=True)
class Asset:
    name: str
    policy: Policy = field(default_factory=Policy)
    state: AssetState = field(default_factory=AssetState)
    parts: Parts = field(default_factory=Parts)
    pending: PendingOutputs = field(default_factory=PendingOutputs)
    snapshot_at_ns: dict[str, int] = field(default_factory=dict)
    timing: Timing = Timing.NEWEST
    """Of the live record that is being handled. It applies to every vote cast on that record."""

    @property
    def baselines(self) -> dict[str, Baseline]:
        """By layout."""
        return self.parts.of(BASELINES)

    @property
    def suspects(self) -> dict[str, Suspect]:
        """By window id."""
        return self.parts.of(SUSPECTS)

    @property
    def history(self) -> History:
        histories = self.parts.of(HISTORY)
        return histories.get("") or histories.setdefault("", History())

    @property
    def heard_ns(self) -> int | None:
        return max((s.cadence.heard_ns for s in self.state.sensors.values()), default=None)

    def operating_at(self, time_ns: int, backfill: bool = False) -> OperatingReadings:
        """Return the readings nearest to a time: live ones, or those of the history."""
        return (self.history.readings if backfill else self.state.readings).operating_at(time_ns)

    def is_current(self, time_ns: int, sensors: Iterable[str], now_ns: int) -> bool:
        """Tell whether a verdict on data of that time still describes the asset."""
        is_in_service = not self.state.out_of_service and time_ns >= self.state.returned_ns
        return is_in_service and self.is_recent(time_ns, sensors, now_ns)

    def is_recent(self, time_ns: int, sensors: Iterable[str], now_ns: int) -> bool:
        """Tell whether a time is within the patience for these sensors, or if none, for any."""
        state, age_ns = self.state, now_ns - time_ns
        return age_ns <= LEAST_PATIENCE_NS or any(
            age_ns <= state.sensors[name].cadence.patience_ns(self.policy.cadence_s)
            for name in sensors or state.sensors
            if name in state.sensors
        )

    def add_command_id(self, hashed: str) -> bool:
        """Remember a command for good, and tell whether it is new."""
        known = self.parts.of(COMMAND_IDS).setdefault(hashed[:2], CommandIds()).hashes
        if hashed in known:
            return False
        known.append(hashed)
        return True

    def take_pending(self) -> PendingOutputs:
        pending, self.pending = self.pending, PendingOutputs()
        return pending
