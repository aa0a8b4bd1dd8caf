"""Writes the fleet report as a page that prints, and as CSV."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean

from coilwatch.files.sheet import as_text
from coilwatch.reports.page import render
from coilwatch.schema.alarms import Alert
from coilwatch.schema.conditions import Category
from coilwatch.schema.verdicts import NORMAL
from coilwatch.thermal.ageing import ASSUMPTIONS
from coilwatch_console.fleet_report.period import Period
from coilwatch_console.fleet_report.priority import RankedUnit

CSV_START = b"rank,asset,"
_COLUMNS = [
    "rank",
    "asset",
    "name",
    "site",
    "criticality",
    "priority",
    "condition_points",
    "ageing_points",
    "advice",
    "health",
    "installed",
    "mean_ageing_rate",
    "life_used_h",
    "watched_h",
    "peak_load_pu",
    "peak_temperature_c",
    "permissible_load_pu",
    "alarms",
    "advisories",
    "monitoring_alarms",
    "faults_found",
    "false_alarms",
    "availability",
    "hours_out_of_service",
    "reasons",
    "simulated",
]


def as_page(units: Sequence[RankedUnit], period: Period, site: str, now: datetime) -> str:
    incidents = [alert for unit in units for alert in unit.period.incidents.values()]
    of_transformers = [alert for alert in incidents if alert.category is Category.TRANSFORMER]
    shares = [unit.period.availability for unit in units if unit.period.availability is not None]
    return render(
        "fleet_report.html",
        "coilwatch_console.fleet_report",
        units=units,
        period=period,
        site=site,
        now=now,
        advice=Counter(unit.advice for unit in units),
        counts=_count(incidents),
        incidents=sorted(of_transformers, key=lambda alert: alert.raised),
        availability=fmean(shares) if shares else None,
        assumptions=ASSUMPTIONS,
        simulated=all(unit.period.simulated for unit in units),
    )


def as_csv(units: Sequence[RankedUnit]) -> str:
    """One row for each unit. A figure that is not known is an empty cell."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for rank, unit in enumerate(units, 1):
        writer.writerow({name: _cell(value) for name, value in _row(rank, unit).items()})
    return text.getvalue()


def _row(rank: int, unit: RankedUnit) -> dict[str, object]:
    condition, period, thermal = unit.condition, unit.period, unit.condition.thermal
    of_thermal = {"life_used_h", "watched_h", "permissible_load_pu"}
    return {
        "rank": rank,
        "asset": condition.asset,
        **condition.nameplate.model_dump(include={"name", "site", "criticality", "installed"}),
        "priority": unit.priority,
        "condition_points": unit.condition_points,
        "ageing_points": unit.ageing_points,
        "advice": unit.advice,
        "health": condition.health,
        "mean_ageing_rate": period.mean_ageing_rate,
        **(thermal.model_dump(include=of_thermal) if thermal else {}),
        "peak_load_pu": period.peak_load_pu,
        "peak_temperature_c": period.peak_temperature_c,
        **_count(list(period.incidents.values())),
        "availability": period.availability,
        "hours_out_of_service": period.hours_out_of_service,
        "reasons": " ".join(unit.reasons),
        "simulated": "yes" if period.simulated else "no",
    }


def _count(incidents: Sequence[Alert]) -> dict[str, int]:
    own = [alert for alert in incidents if alert.category is Category.TRANSFORMER]
    advisories = sum(alert.is_advisory for alert in own)
    return {
        "alarms": len(own) - advisories,
        "advisories": advisories,
        "monitoring_alarms": len(incidents) - len(own),
        "faults_found": sum(alert.finding not in (None, NORMAL) for alert in own),
        "false_alarms": sum(alert.finding == NORMAL for alert in own),
    }


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.5g}"
    return as_text(value) if isinstance(value, str) else value
