"""Which trends a person has asked to see. The charts and their CSV both follow it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self
from urllib.parse import urlencode

from coilwatch.schema import trends
from coilwatch.schema.thermal_status import MEASURED
from coilwatch_console.charts.trend_plots import DAY_S
from coilwatch_console.store.database import KEPT_FOR
from coilwatch_console.store.trend_table import expected_name

SPANS_DAYS = {"2 days": 2, "7 days": 7, "30 days": 30, "90 days": 90, "13 months": KEPT_FOR.days}
MOST_SERIES = 8

_USUAL = {"vibration/": "/2f", "sound/": "/2f", "flux/": "/asymmetry", "ultrasound/": "/pattern"}
_LONGEST_NAME = 200


@dataclass(frozen=True)
class TrendChoice:
    days: int = 7
    series: tuple[str, ...] = ()
    """With none, the console chooses."""
    against_load: bool = False

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        listed = list(pairs)
        query, spans = dict(listed), {str(days): days for days in SPANS_DAYS.values()}
        series = dict.fromkeys(v[:_LONGEST_NAME] for key, v in listed if key == "series" and v)
        days = spans.get(query.get("days", ""), cls.days)
        return cls(days, tuple(series)[-MOST_SERIES:], query.get("against") == "load")

    @property
    def query(self) -> str:
        against = "load" if self.against_load else "time"
        return urlencode({"days": self.days, "against": against, "series": self.series}, doseq=True)

    @property
    def columns(self) -> set[str] | None:
        """The series, what was expected of them, and the load if they are drawn against it."""
        load = [trends.LOAD] * self.against_load
        return {*self.series, *map(expected_name, self.series), *load} if self.series else None

    def since_s(self, now: datetime) -> float:
        return now.timestamp() - self.days * DAY_S

    def showing(self, series: Iterable[str]) -> Self:
        return replace(self, series=tuple(series))

    def without(self, name: str) -> Self:
        return self.showing(one for one in self.series if one != name)


def usual_series(names: Collection[str], moved: Iterable[str]) -> list[str]:
    """Choose the score, what has moved, the load, heat, and one for each kind of source."""
    usual = [
        next((name for name in names if name.startswith(kind) and name.endswith(ending)), "")
        for kind, ending in _USUAL.items()
    ]
    heat = sorted(name for name in names if name.startswith(MEASURED))[:3] or [trends.TEMPERATURE]
    ordered = dict.fromkeys([trends.SCORE, *moved, trends.LOAD, *heat, *usual])
    return [name for name in ordered if name in names][:MOST_SERIES]
