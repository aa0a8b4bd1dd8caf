"""The JSON bodies of the API. Within v1 fields are only added, so ignore those you do not know."""

from typing import Annotated

from pydantic import AwareDatetime, ConfigDict, Field

from coilwatch.schema.alarms import (
    INCIDENT_ACTIONS,
    Action,
    Alert,
    AssetCondition,
    Command,
    Evidence,
    Health,
    Nameplate,
    Receipt,
)
from coilwatch.schema.documents import Form
from coilwatch.signals.sources import Kind

Cursor = Annotated[str, Field(pattern=r"^[0-9]{1,18}(\.[0-9]{1,18})*(-[0-9]{1,5}-[0-9a-f]{16})?$")]


class Problem(Form):
    error: str
    """What is wrong, in a sentence."""


class PipelineStatus(Form):
    """Tells a quiet fleet from a dead pipeline."""

    time: AwareDatetime
    watching: bool
    """Alerting is alive and keeps up, for every asset. While it is false, quiet proves nothing."""
    last_heartbeat: AwareDatetime | None
    absent_models: list[str]
    loading: list[str]
    """The topics that the console has yet to read to their end, after a start."""


class AssetSummary(Form):
    asset: str
    nameplate: Nameplate
    health: Health
    """Never `normal` unless the asset is watched."""
    reason: str
    """Why its health is `unknown`."""
    watched: bool
    """Alerting is alive and keeps up for this asset. If not, the other fields may be old."""
    watch_list: bool
    open_incidents: int
    taken: AwareDatetime | None
    """When its newest live data was taken."""
    load_pu: float | None
    temperatures_c: dict[str, float]


class AssetList(Form):
    assets: list[AssetSummary]


class AssetDetail(AssetCondition):
    """All that is true of an asset now: its record of the condition topic."""

    watched: bool
    """Alerting is alive and keeps up for this asset. If not, the other fields may be old."""


class OpenAlarms(Form):
    alarms: list[Alert]
    """Each incident as it stands, with its latest event; the most urgent first."""
    watching: bool
    """Alerting is alive and keeps up, for every asset. While it is false, quiet proves nothing."""
    cursor: Cursor
    """Give it to `/events` to get every later event. A few that this list includes may repeat."""


class AlarmHistory(Form):
    alerts: list[Alert]
    """Newest first."""
    next: str | None
    """Give it as `before` for the next page. Null on the last."""


class TrendSeries(Form):
    unit: str
    means: list[float | None]
    """One for each hour; null where nothing was measured."""


class AssetTrends(Form):
    asset: str
    hours: list[AwareDatetime]
    """The start of each hour that has any data."""
    series: dict[str, TrendSeries]


class ChannelWaveform(Form):
    kind: Kind
    channel: str
    unit: str
    points: list[float]
    """Evenly spaced from the window's start to its end. Ultrasound is given as its envelope."""


class EvidenceWindow(Form):
    id: str
    start: AwareDatetime
    end: AwareDatetime
    line_hz: float
    channels: list[ChannelWaveform]
    """Those of the sources that were valid."""


class IncidentEvidence(Form):
    asset: str
    incident: str
    evidence: Evidence
    window: EvidenceWindow | None
    """Null for an incident that no waveform raised, or whose windows are no longer kept."""


def _needs(field: str, actions: list[Action]) -> dict[str, object]:
    others = {"action": {"enum": [action for action in Action if action not in actions]}}
    given = {"required": [field], "properties": {field: {"type": "string"}}}
    return {"anyOf": [{"properties": others}, given]}


_NEEDED: dict[str, object] = {
    "allOf": [
        _needs("incident", sorted({*INCIDENT_ACTIONS, Action.CORRECT_FINDING})),
        _needs("until", [Action.SHELVE]),
        _needs("finding", [Action.CORRECT_FINDING]),
    ]
}


class NewCommand(Command):
    """The JSON of the commands topic. One that is sent twice with the same `id` applies once."""

    model_config = ConfigDict(strict=True, json_schema_extra=lambda schema: schema.update(_NEEDED))

    obeyed: None = None


class CommandOutcome(Form):
    id: str
    applied: bool
    """False while alerting has not answered. Send the same command again to ask anew."""
    receipt: Receipt | None
