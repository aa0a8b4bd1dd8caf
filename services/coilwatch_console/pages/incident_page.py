"""One fault's page, open or closed: its figures, their window, its trend and its record."""

from datetime import timedelta

from coilwatch.features.condition_indicators import measure
from coilwatch.schema.alarms import Alarm
from coilwatch.schema.baseline_status import Departure
from coilwatch.schema.faults import HEAT, Fault, family_of, group_faults
from coilwatch.schema.thermal_status import MEASURED
from coilwatch.schema.trends import LOAD, SCORE, TEMPERATURE
from coilwatch.signals.sources import Source
from coilwatch.signals.windows import Window
from coilwatch_console.charts.plot import Plot
from coilwatch_console.charts.trend_plots import DAY_S, TrendScene, against_time
from coilwatch_console.pages.asset_pages import onset_of
from coilwatch_console.pages.event_log import fault_events
from coilwatch_console.pages.visit import Visit, frame
from coilwatch_console.pages.window_view import view_window
from coilwatch_console.store.alarm_log import IncidentQuery
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.store.trend_table import expected_name

_NEIGHBOURS = 50
_NEAR = timedelta(days=60)
_BEFORE_S, _AFTER_S = 7 * DAY_S, 2 * DAY_S
_MOVED_DEVIATIONS = 3


def find_fault(view: ReadModel, asset: str, incident: str) -> Fault | None:
    """Return the fault that an incident is part of. Open and closed ones are never mixed."""
    alarms: list[Alarm] = list(view.conditions[asset].alarms) if asset in view.conditions else []
    if all(alarm.incident != incident for alarm in alarms):
        if (own := view.database.alarms.incident(asset, incident)) is None:
            return None
        query = IncidentQuery([asset], own.category, None, own.raised - _NEAR, own.raised + _NEAR)
        near = view.database.alarms.incidents(query, _NEIGHBOURS)
        alarms = [own, *(one for one in near if one.closed and one.incident != incident)]
    return next(f for f in group_faults(alarms) if incident in (one.incident for one in f.alarms))


def incident_page(view: ReadModel, visit: Visit, asset: str, fault: Fault, channel: str) -> str:
    quoted = next((alarm for alarm in fault.alarms if _figures(alarm)), fault.lead)
    evidence, figures = quoted.evidence, _figures(quoted)
    window = None if visit.is_brief else _window(view, asset, quoted)
    sources = window.capture.sources if window else ()
    wanted = [one.indicator for one in figures] or [s.partition(" ")[0] for s in evidence.sensors]
    return frame(
        "incident",
        view,
        visit,
        asset=asset,
        row=view.rows.get(asset),
        fault=fault,
        quoted=quoted,
        figures=figures,
        sources=sources,
        window=window
        and view_window(
            view.database, window, evidence.load_pu, "alarm", [channel] if channel else wanted
        ),
        is_quoted_window=bool(window and _is_measured_on(window, figures)),
        plots=[] if visit.is_brief else _trends(view, visit, asset, fault, quoted, sources),
        events=fault_events(asset, fault, view.database.alarms),
    )


def _figures(alarm: Alarm) -> list[Departure]:
    """Return those that moved and bear on it. Older records also hold those that do not."""
    is_heat = family_of(alarm.condition) == HEAT and not alarm.evidence.windows
    return [
        one
        for one in alarm.evidence.indicators
        if one.indicator.startswith(MEASURED)
        or (not is_heat and abs(one.deviations) >= _MOVED_DEVIATIONS)
    ]


def _window(view: ReadModel, asset: str, alarm: Alarm) -> Window | None:
    ids = alarm.evidence.quoted_window or next(reversed(alarm.evidence.windows), None)
    return view.database.windows.evidence(asset, alarm.incident, ids) if ids else None


def _is_measured_on(window: Window, figures: list[Departure]) -> bool:
    measured = measure(window)
    return all(abs(measured.get(f.indicator, 0) - f.value) <= 1e-3 * abs(f.value) for f in figures)


def _trends(
    view: ReadModel,
    visit: Visit,
    asset: str,
    fault: Fault,
    quoted: Alarm,
    sources: tuple[Source, ...],
) -> list[Plot]:
    """Draw the days around the alarm, and on to the present while it is open."""
    evidence, raised_s = quoted.evidence, fault.first.raised.timestamp()
    points = {one.indicator: one.value for one in _figures(quoted)[:3]}
    if family_of(fault.lead.condition) == HEAT:
        hottest = sorted(evidence.temperatures_c.items(), key=lambda pair: -pair[1])[:1]
        points = points or {MEASURED + place: degrees for place, degrees in hottest}
        names = [*(points or [TEMPERATURE]), LOAD]
    else:
        names = [*(points or [SCORE]), LOAD] if evidence.windows else []
    is_open = not fault.lead.closed and asset in view.rows
    onset, now_s = onset_of(view.rows[asset]) if is_open else None, visit.now.timestamp()
    start_s = min(raised_s, onset.timestamp() if onset else raised_s) - _BEFORE_S
    columns = {*names, *map(expected_name, names), SCORE}
    scene = TrendScene(
        view.database.trends.hours(asset, start_s, columns),
        start_s,
        max(raised_s, now_s if is_open else min(now_s, raised_s + _AFTER_S)),
        sources,
        fault.alarms,
        onset,
        points | ({} if evidence.load_pu is None else {LOAD: evidence.load_pu}),
        (evidence.taken or quoted.raised).timestamp(),
        "quoted",
        fault.lead.evidence.limit_c,
    )
    return list(filter(None, (against_time(scene, name) for name in names)))
