"""Sums up each asset's records over a period, in memory that does not grow with the trends."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import inf

from coilwatch.schema import topics
from coilwatch.schema.alarms import Action, Alert, AssetCondition, Command, is_system_asset
from coilwatch.schema.conditions import Category
from coilwatch.schema.documents import utc
from coilwatch.schema.records import Record
from coilwatch.schema.thermal_status import AGEING_RATE
from coilwatch.schema.trends import LOAD, TEMPERATURE, Snapshot, Trend
from coilwatch.signals.simulated import has_simulated
from coilwatch_console.store.snapshots import sources_of

TOPICS = (topics.CONDITION, topics.ALERTS, topics.COMMANDS, topics.TRENDS, topics.SNAPSHOTS)
HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Period:
    """From the start of one whole hour up to that of another."""

    start: datetime
    end: datetime
    now: datetime | None = None
    """Of a period that runs up to now. Its last hours have incidents, but no trends yet."""

    @property
    def until(self) -> datetime:
        return self.now or self.end

    @property
    def hours(self) -> int:
        return (self.end - self.start) // HOUR

    def hour_of(self, time: datetime) -> int:
        """Count hours from the start, and hold a time outside the period to its edge."""
        return min(max((time - self.start) // HOUR, 0), self.hours)


@dataclass
class AssetPeriod:
    """One asset in a period. A set of hours is an integer, with a bit for each hour."""

    period: Period
    incidents: dict[str, Alert] = field(default_factory=dict)
    """By id: the last event of each incident that was open at some time in the period."""
    peak_load_pu: float | None = None
    peak_temperature_c: float | None = None
    """Both peaks are of hourly means."""
    heard: datetime | None = None
    """When its live data last came."""
    _simulated_snapshots: set[bytes] = field(default_factory=set)
    _first_hour: float = inf
    _with_data: int = 0
    _out_of_service: int = 0
    _ageing_sum: float = 0.0
    _ageing_count: int = 0

    @property
    def simulated(self) -> bool:
        """The latest window of some layout of its sensors came from the simulator."""
        return bool(self._simulated_snapshots)

    @property
    def hours_out_of_service(self) -> int:
        return self._out_of_service.bit_count()

    @property
    def availability(self) -> float | None:
        """The share of its hours in service that have data, from the first that is on record."""
        if self._first_hour < inf:
            first = int(min(self._first_hour, self.period.hours))
        else:
            first = self.period.hour_of(self.heard or self.period.start)
        expected = self._hours_from(first) & ~self._out_of_service
        return (self._with_data & expected).bit_count() / expected.bit_count() if expected else None

    @property
    def mean_ageing_rate(self) -> float | None:
        return self._ageing_sum / self._ageing_count if self._ageing_count else None

    def add_trend(self, trend: Trend) -> None:
        hour = self.period.hour_of(trend.hour)
        self._first_hour = min(self._first_hour, hour)
        if not self.period.start <= trend.hour < self.period.end:
            return
        self._with_data |= 1 << hour
        self.peak_load_pu = _higher(self.peak_load_pu, trend.means.get(LOAD))
        self.peak_temperature_c = _higher(self.peak_temperature_c, trend.means.get(TEMPERATURE))
        # Each hour counts alike, however often the asset reported in it.
        if (rate := trend.means.get(AGEING_RATE)) is not None:
            self._ageing_sum += rate
            self._ageing_count += 1

    def add_alert(self, alert: Alert) -> None:
        ended_before = alert.closed and alert.time < self.period.start
        if ended_before or alert.raised >= self.period.until or alert.category is Category.TEST:
            self.incidents.pop(alert.incident, None)
        else:
            self.incidents[alert.incident] = alert

    def add_snapshot(self, key: bytes, snapshot: Snapshot | None) -> None:
        """None is the deletion of the one with this key."""
        self._simulated_snapshots.discard(key)
        if snapshot and has_simulated(sources_of([snapshot])):
            self._simulated_snapshots.add(key)

    def add_command(self, action: Action, time: datetime) -> None:
        onward = self._hours_from(self.period.hour_of(time))
        if action is Action.REMOVE_FROM_SERVICE:
            self._out_of_service |= onward
        elif action is Action.RETURN_TO_SERVICE:
            self._out_of_service &= ~onward

    def correct_finding(self, command: Command, time: datetime) -> None:
        closed = self.incidents.get(command.incident or "")
        if closed and closed.closed and closed.time <= time:
            self.incidents[closed.incident] = closed.model_copy(update={"finding": command.finding})

    def _hours_from(self, hour: int) -> int:
        return (1 << self.period.hours) - (1 << hour)


class FleetPeriod:
    """Takes the records of `TOPICS`, each asset's in their order."""

    def __init__(self, period: Period) -> None:
        self.period = period
        self.conditions: dict[str, AssetCondition] = {}
        self._assets: dict[str, AssetPeriod] = {}

    def of(self, asset: str) -> AssetPeriod:
        if asset not in self._assets:
            self._assets[asset] = AssetPeriod(self.period)
        return self._assets[asset]

    def take(self, record: Record) -> None:
        """Raises BadInputError for a record that cannot be read."""
        match record.topic:
            case topics.CONDITION if not record.value:
                self.conditions.pop(record.key.decode(errors="replace"), None)
            case topics.CONDITION:
                condition = AssetCondition.from_bytes(record.value)
                if not is_system_asset(condition.asset):
                    self.conditions[condition.asset] = condition
                    self.of(condition.asset).heard = condition.heard
            case topics.ALERTS:
                alert = Alert.from_bytes(record.value)
                self.of(alert.asset).add_alert(alert)
            case topics.COMMANDS:
                command = Command.from_bytes(record.value)
                time = command.obeyed or utc(record.appended_ns)
                self.of(command.asset).add_command(command.action, time)
                if command.action is Action.CORRECT_FINDING:
                    self.of(command.asset).correct_finding(command, time)
            case topics.TRENDS:
                trend = Trend.from_bytes(record.value)
                self.of(trend.asset).add_trend(trend)
            case topics.SNAPSHOTS:
                asset = record.key.partition(b"\0")[0].decode(errors="replace")
                snapshot = Snapshot.from_bytes(record.value) if record.value else None
                self.of(asset).add_snapshot(record.key, snapshot)


def _higher(one: float | None, other: float | None) -> float | None:
    return max((value for value in (one, other) if value is not None), default=None)
