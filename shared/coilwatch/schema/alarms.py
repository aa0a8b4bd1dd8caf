"""The JSON records that control rooms read and write. Their JSON Schemas come from these classes.

Within one version fields are only ever added, so a consumer ignores those that it does not know.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, ConfigDict, Field, computed_field, model_validator, with_config

from coilwatch.schema.baseline_status import BaselineStatus, Departure
from coilwatch.schema.conditions import Category, Severity, is_advisory
from coilwatch.schema.documents import FORM, Document, Form
from coilwatch.schema.thermal_status import ThermalStatus
from coilwatch.signals.captures import MAX_NAME_LENGTH

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Health = Literal["alarm", "normal", "unknown", "out_of_service"]

SYSTEM_ASSET = "coilwatch"
"""Carries the alarms about Coilwatch's own services."""
PROBE_PREFIX = "temperature ("
"""Starts the sensor name of a winding's probe. Its place and a closing bracket follow."""


def place_of_probe(sensor: str) -> str | None:
    return sensor[len(PROBE_PREFIX) : -1] if sensor.startswith(PROBE_PREFIX) else None


def is_system_asset(name: str) -> bool:
    """A partition that does not hold SYSTEM_ASSET has its own, such as `coilwatch:3`."""
    return name.partition(":")[0] == SYSTEM_ASSET


class State(StrEnum):
    """An incident's place in the life cycle of ISA-18.2."""

    UNACKNOWLEDGED = "unacknowledged"
    ACKNOWLEDGED = "acknowledged"
    RETURNED_TO_NORMAL = "returned_to_normal"
    SHELVED = "shelved"
    OUT_OF_SERVICE = "out_of_service"
    CLOSED = "closed"


class Event(StrEnum):
    RAISED = "raised"
    RECURRED = "recurred"
    CLEARED = "cleared"
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    UNSHELVED = "unshelved"
    REMOVED_FROM_SERVICE = "removed_from_service"
    RETURNED_TO_SERVICE = "returned_to_service"
    CLOSED = "closed"


class Action(StrEnum):
    ACKNOWLEDGE = "acknowledge"
    SHELVE = "shelve"
    UNSHELVE = "unshelve"
    CLOSE = "close"
    REMOVE_FROM_SERVICE = "remove_from_service"
    RETURN_TO_SERVICE = "return_to_service"
    REMOVE_ASSET = "remove_asset"
    RELEARN = "relearn"
    CORRECT_FINDING = "correct_finding"
    TEST = "test"


INCIDENT_ACTIONS = frozenset({Action.ACKNOWLEDGE, Action.SHELVE, Action.UNSHELVE, Action.CLOSE})


@with_config(FORM)
@dataclass(slots=True)
class Opinion:
    """What one model said last."""

    model: str
    version: str
    label: str
    confidence: float
    source_weights: dict[str, float]
    votes: list[str]
    """Its latest votes, oldest first."""
    time: AwareDatetime | None = None
    """When the data that it judged was taken."""
    stale: bool = False
    """It says nothing of the present: it is old, or the model has missed newer data."""
    awaits_reference: bool = False
    """Its `unknown` will last until the baseline is commissioned. It can still name an arc."""


class Evidence(Form):
    summary: str
    sensors: list[str] = Field(default_factory=list)
    models: list[Opinion] = Field(default_factory=list)
    indicators: list[Departure] = Field(default_factory=list)
    likely_causes: list[str] = Field(default_factory=list)
    temperatures_c: dict[str, float] = Field(default_factory=dict)
    confirm_with: list[str] = Field(default_factory=list)
    """The tests to order."""
    windows: list[str] = Field(default_factory=list)
    """Ids of the windows behind it, which the evidence topic keeps."""
    quoted_window: str | None = None
    """The id of the very window on which `indicators` were measured, if it was one window."""
    taken: AwareDatetime | None = None
    """When the data behind these figures was taken. They do not follow later data."""
    load_pu: float | None = None
    """At that time."""
    limit_c: float | None = None
    """The temperature limit that was passed."""


class Alarm(Form):
    """One incident: one condition of one asset, from when it is raised until it is closed."""

    model_config = ConfigDict(frozen=True)

    incident: str
    condition: str
    category: Category
    severity: Severity
    raised: AwareDatetime
    evidence: Evidence
    active: bool = True
    """The condition is present."""
    cleared: AwareDatetime | None = None
    acknowledged: bool = False
    stale: bool = False
    """No recent data says whether the condition is still present."""
    delayed: bool = False
    """It was raised over a minute after the data was taken."""
    shelved_until: AwareDatetime | None = None
    out_of_service: bool = False
    closed: bool = False
    finding: str | None = None
    """What the crew found: a fault's label, or `normal`."""

    @property
    def is_advisory(self) -> bool:
        """It puts the unit on the watch list, and pages nobody."""
        return is_advisory(self.category, self.severity)

    @property
    def pages(self) -> bool:
        """Someone is to be told of it. A fault that has cleared unseen must still reach them."""
        if self.is_advisory:
            return False
        if self.state is State.RETURNED_TO_NORMAL:
            return self.category is Category.TRANSFORMER and not self.acknowledged
        return self.state in (State.UNACKNOWLEDGED, State.ACKNOWLEDGED)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> State:
        if self.closed:
            return State.CLOSED
        if self.out_of_service:
            return State.OUT_OF_SERVICE
        if self.shelved_until:
            return State.SHELVED
        if not self.active:
            return State.RETURNED_TO_NORMAL
        return State.ACKNOWLEDGED if self.acknowledged else State.UNACKNOWLEDGED


class Alert(Alarm, Document):
    """A record of the alerts topic: an incident as it stands after one event."""

    id: str
    """Of this event. An event that is delivered twice has the same id."""
    asset: str
    sequence: int
    """Counts the asset's events from 1, with no gaps."""
    event: Event
    time: AwareDatetime
    """When the data was taken, or the action applied."""
    by: str | None = None
    note: str | None = None


class Command(Document):
    """A record of the commands topic, keyed by asset."""

    model_config = ConfigDict(extra="forbid")

    id: Name
    """Chosen by the sender. A command that is sent twice applies once."""
    asset: Name
    action: Action
    by: Name
    """Who acts."""
    incident: Name | None = None
    """Needed to acknowledge, shelve, unshelve, close or correct a finding."""
    until: AwareDatetime | None = None
    """Needed to shelve, and at most 30 days ahead."""
    finding: Name | None = None
    """When closing, or correcting a closed incident: the fault's label, or `normal`."""
    note: Annotated[str, Field(max_length=1000)] | None = None
    obeyed: AwareDatetime | None = None
    """Leave it out. A restore sets it on a past command, which is then only on record."""

    @model_validator(mode="after")
    def _has_what_its_action_needs(self) -> Self:
        if self.action in (*INCIDENT_ACTIONS, Action.CORRECT_FINDING) and self.incident is None:
            raise ValueError(f"{self.action} needs an incident")
        if self.action is Action.SHELVE and self.until is None:
            raise ValueError("shelve needs the time `until`")
        return self


class Receipt(Form):
    """What became of a command."""

    command: Command
    time: AwareDatetime
    refusal: str | None = None
    """Why it changed nothing, as when another operator had acted first."""


class Nameplate(Form):
    """What the fleet file says of an asset."""

    name: str = ""
    site: str = ""
    design: str = ""
    """Units of one design are compared with each other."""
    rating_kva: float | None = None
    insulation_class: Literal["A", "E", "B", "F", "H", "N", "R"] = "F"
    rated_current_a: float | None = None
    """On the side of the transformer that is metered."""
    rated_voltage_v: float | None = None
    """As the meter gives it: between phases, or from phase to neutral."""
    relay_alarm_c: float | None = None
    """The winding temperature at which the transformer's own relay alarms."""
    relay_trip_c: float | None = None
    installed: int | None = None
    """The year."""
    criticality: Literal["low", "medium", "high"] = "medium"
    """How much its loss would cost."""


class SensorStatus(Form):
    """A waveform source, a temperature probe, or the load, voltage or ambient readings."""

    name: str
    status: Literal["ok", "overdue", "late", "faulty"]
    """`overdue`: nothing has arrived for too long. `late`: what arrives is dated too long ago, or
    by a wrong clock. `faulty`: a monitoring alarm names it, or its latest value is not valid."""
    heard: AwareDatetime
    """When its data last arrived."""
    taken: AwareDatetime | None
    """When its newest data was taken."""
    value: float | None
    """Of a reading, at that time: in °C or per unit."""


class AssetCondition(Document):
    """A record of the condition topic: all that is true of an asset now."""

    asset: str
    sequence: int
    """Of the last event that it includes."""
    time: AwareDatetime
    health: Health
    heard: AwareDatetime | None
    """When live data last reached the topic of windows."""
    nameplate: Nameplate
    alarms: list[Alarm]
    """Every incident that is not closed."""
    models: list[Opinion]
    baselines: list[BaselineStatus]
    load_pu: float | None
    """This and the next two hold only what is current. `sensors` has the last known values."""
    voltage_pu: float | None
    temperatures_c: dict[str, float]
    receipts: list[Receipt]
    """For the latest commands, oldest first."""
    windows: int = 0
    """How many it has sent in all. A repeat counts once."""
    not_judged: dict[str, int] = Field(default_factory=dict)
    """By model: how many of those windows the model missed."""
    watch_list: bool = False
    """An advisory is active: an incident of category `transformer` and severity `low`."""
    taken: AwareDatetime | None = None
    """When the newest live data was taken."""
    reason: str = ""
    """Why its health is `unknown`, in a sentence."""
    cannot_see: list[str] = Field(default_factory=list)
    """Sentences that say which faults its sensors, as they are now, would not show."""
    sensors: list[SensorStatus] = Field(default_factory=list)
    thermal: ThermalStatus | None = None
    """As of its own `time`, which may be long past."""


class Heartbeat(Document):
    """A record of the heartbeats topic, sent for each partition every ten seconds."""

    partition: int
    partitions: int
    time: AwareDatetime
    assets: int
    caught_up: bool
    """Alerting and windowing have kept up with this partition since the last heartbeat."""
    absent_models: list[str]
    behind_s: float = 0
    """Alerting has judged every window that is older than this. It is 1 or 2 while it keeps up."""
    windowing_behind_s: float = 0
    """The same for windowing and its samples. It is up to 15 while that keeps up."""
