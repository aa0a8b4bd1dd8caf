"""The query parameters of the API. An unknown one is refused: a mistyped filter would match all."""

from typing import Annotated

from pydantic import AwareDatetime, BeforeValidator, ConfigDict, Field

from coilwatch.schema.alarms import Event, Health, Name
from coilwatch.schema.conditions import Category, Severity
from coilwatch.schema.documents import Form
from coilwatch_console.api.bodies import Cursor


def _spelt_out(text: object) -> object:
    """Pydantic would take 2026 for seconds since 1970. In a query, an offset's + reads as space."""
    if isinstance(text, str) and "T" not in text.upper():
        raise ValueError("give a time with its zone, as in 2026-03-01T06:00:00Z")
    return text.replace(" ", "+") if isinstance(text, str) else text


Time = Annotated[AwareDatetime, BeforeValidator(_spelt_out)]


class Query(Form):
    model_config = ConfigDict(extra="forbid")


class AssetsQuery(Query):
    site: Name | None = None
    """Only the assets that the fleet file puts here."""
    health: Health | None = None


class AssetQuery(Query):
    asset: Name


class AlarmsQuery(Query):
    asset: Name | None = None
    condition: Name | None = None
    category: Category | None = None
    severity: Severity | None = None


class HistoryQuery(AlarmsQuery):
    incident: Name | None = None
    event: Event | None = None
    since: Time | None = None
    until: Time | None = None
    before: Annotated[str, Field(pattern=r"^[0-9]{1,17}_.{1,128}$")] | None = None
    """The `next` of the page before."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100


class TrendsQuery(AssetQuery):
    since: Time | None = None
    """By default, 7 days before `until`."""
    until: Time | None = None
    """By default, now."""
    series: Annotated[list[Name], Field(max_length=100)] = Field(default_factory=list)
    """Only these series. May repeat."""


class EvidenceQuery(AssetQuery):
    incident: Name
    window: Name | None = None
    """One of the ids in the evidence's `windows`. By default, its `quoted_window`, or the first."""


class EventsQuery(Query):
    cursor: Cursor | None = None
    """From `/alarms`, or the `id` of the last event that you handled. By default, now.
    The header `Last-Event-ID` takes its place."""
    follow: bool = True
    """With `false`, the stream ends once it has caught up."""
