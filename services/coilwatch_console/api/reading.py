"""Answers the API's questions from the read model."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from aiohttp import web

from coilwatch.features.catalogue import channel_names
from coilwatch.indicator_words import channel_unit, words_of
from coilwatch.schema import topics
from coilwatch.schema.alarms import Alarm, Alert, AssetCondition, Event, is_system_asset
from coilwatch.schema.documents import unix_ns, utc
from coilwatch.schema.faults import urgency
from coilwatch.signals.windows import Window
from coilwatch_console.api import bodies, queries
from coilwatch_console.api.cursors import newest_place
from coilwatch_console.api.waiting import comes_true, until_loaded
from coilwatch_console.store.alarm_log import AlertQuery
from coilwatch_console.store.read_model import ReadModel
from coilwatch_console.store.snapshots import window_of

_USUAL_SPAN = timedelta(days=7)
_CONDITIONS_FOLLOW_WITHIN_S = 3.0
_NOT_WATCHED = "Alerting gives no sign of life for it, or is far behind."


async def status(view: ReadModel, _: queries.Query) -> bodies.PipelineStatus:
    """Tell whether alerting is alive and keeps up."""
    now = datetime.now(UTC)
    pipeline = view.heartbeats.health(now)
    return bodies.PipelineStatus(
        time=now,
        watching=pipeline.watches_all,
        last_heartbeat=pipeline.last,
        absent_models=list(pipeline.absent_models),
        loading=sorted(topic.name for topic in view.loading),
    )


async def assets(view: ReadModel, query: queries.AssetsQuery) -> bodies.AssetList:
    """List the transformers, by name."""
    await until_loaded(view, topics.CONDITION)
    pipeline, listed = view.heartbeats.health(datetime.now(UTC)), []
    for name in sorted(name for name in view.conditions if not is_system_asset(name)):
        one = _as_watched(view.conditions[name], pipeline.watches(name))
        if query.site in (None, one["nameplate"].site) and query.health in (None, one["health"]):
            listed.append(one | {"open_incidents": len(one["alarms"])})
    return bodies.AssetList.model_validate({"assets": listed})


async def asset(view: ReadModel, query: queries.AssetQuery) -> bodies.AssetDetail:
    """Give one asset's alarms, verdicts, sensors, temperatures and ageing."""
    await until_loaded(view, topics.CONDITION)
    pipeline = view.heartbeats.health(datetime.now(UTC))
    fields = _as_watched(_condition(view, query.asset), pipeline.watches(query.asset))
    return bodies.AssetDetail.model_validate(fields)


async def alarms(view: ReadModel, query: queries.AlarmsQuery) -> bodies.OpenAlarms:
    """List the incidents that are not closed."""
    await until_loaded(view, topics.CONDITION, topics.ALERTS)
    place, last = newest_place(view, view.heartbeats.health(datetime.now(UTC)).partitions)
    # An alert that the cursor has passed and the conditions lack would be lost to the client.
    await comes_true(lambda: all(_is_shown(view, one) for one in last), _CONDITIONS_FOLLOW_WITHIN_S)
    wanted = query.model_dump(exclude_none=True, exclude={"asset"})
    found = [
        _with_latest_event(view, condition, alarm)
        for condition in view.conditions.values()
        for alarm in condition.alarms
        if query.asset in (None, condition.asset)
        and all(getattr(alarm, field) == value for field, value in wanted.items())
    ]
    watching = view.heartbeats.health(datetime.now(UTC)).watches_all
    return bodies.OpenAlarms(
        alarms=sorted(found, key=urgency), watching=watching, cursor=str(place)
    )


async def history(view: ReadModel, query: queries.HistoryQuery) -> bodies.AlarmHistory:
    """Page through the fleet's alarm events of the last 13 months."""
    await until_loaded(view, topics.ALERTS)
    microseconds, _, id_ = (query.before or "").partition("_")
    before = (utc(int(microseconds) * 1000), id_) if query.before else None
    filters = query.model_dump(exclude={"before", "limit"})
    found = view.database.alarms.alerts(AlertQuery(**filters, before=before), query.limit + 1)
    page, has_more = found[: query.limit], len(found) > query.limit
    following = f"{unix_ns(page[-1].time) // 1000}_{page[-1].id}" if has_more else None
    return bodies.AlarmHistory(alerts=page, next=following)


async def trends(view: ReadModel, query: queries.TrendsQuery) -> bodies.AssetTrends:
    """Give an asset's hourly means: its indicators, score, load, temperatures and ageing."""
    await until_loaded(view, topics.CONDITION, topics.TRENDS)
    _condition(view, query.asset)
    until_s = (query.until or datetime.now(UTC)).timestamp()
    since_s = query.since.timestamp() if query.since else until_s - _USUAL_SPAN.total_seconds()
    hours = view.database.trends.hours(query.asset, since_s, query.series or None)
    snapshots = view.database.windows.snapshots(query.asset)
    sources = [source for one in snapshots for source in window_of(one).capture.sources]
    kept, series = hours.times_s < until_s, {}
    for column, name in enumerate(hours.names):
        # They are stored in single precision, whose noise would double the size of the text.
        means = [float(f"{m:.7g}") if np.isfinite(m) else None for m in hours.means[kept, column]]
        series[name] = bodies.TrendSeries(unit=words_of(name, sources).unit, means=means)
        await asyncio.sleep(0)
    starts = [utc(time_s * 10**9) for time_s in hours.times_s[kept].tolist()]
    return bodies.AssetTrends(asset=query.asset, hours=starts, series=series)


async def evidence(view: ReadModel, query: queries.EvidenceQuery) -> bodies.IncidentEvidence:
    """Give the evidence of an incident, open or closed, and the waveforms of one of its windows."""
    await until_loaded(view, topics.CONDITION, topics.ALERTS, topics.EVIDENCE)
    condition = view.conditions.get(query.asset)
    open_ = [a for a in condition.alarms if a.incident == query.incident] if condition else []
    if not (
        known := open_[0] if open_ else view.database.alarms.incident(query.asset, query.incident)
    ):
        raise web.HTTPNotFound(text=f"{query.asset!r} has no incident {query.incident!r}.")
    wanted = query.window or known.evidence.quoted_window
    window = view.database.windows.evidence(query.asset, query.incident, wanted)
    if query.window and window is None:
        raise web.HTTPNotFound(text=f"No window {query.window!r} of this incident is kept.")
    return bodies.IncidentEvidence(
        asset=query.asset,
        incident=query.incident,
        evidence=known.evidence,
        window=_waveforms(window) if window else None,
    )


def _condition(view: ReadModel, name: str) -> AssetCondition:
    if name not in view.conditions:
        raise web.HTTPNotFound(text=f"No asset is called {name!r}.")
    return view.conditions[name]


def _as_watched(condition: AssetCondition, watched: bool) -> dict[str, Any]:
    """Return the fields of an `AssetDetail`."""
    is_doubtful = not watched and condition.health in ("normal", "unknown")
    doubt = {"health": "unknown", "reason": _NOT_WATCHED} if is_doubtful else {}
    return {**vars(condition), **doubt, "watched": watched}


def _is_shown(view: ReadModel, alert: Alert) -> bool:
    condition = view.conditions.get(alert.asset)
    return condition.sequence >= alert.sequence if condition else alert.closed


def _with_latest_event(view: ReadModel, condition: AssetCondition, alarm: Alarm) -> Alert:
    """An incident can outlive the 13 months of its alerts, and then stands as it was raised."""
    if latest := view.database.alarms.incident(condition.asset, alarm.incident):
        return latest.model_copy(update=dict(alarm))
    raised = {"id": alarm.incident, "event": Event.RAISED, "time": alarm.raised}
    where = {"asset": condition.asset, "sequence": condition.sequence}
    return Alert.model_validate({**dict(alarm), **raised, **where})


def _waveforms(window: Window) -> bodies.EvidenceWindow:
    channels = [
        bodies.ChannelWaveform(
            kind=kind, channel=name, unit=channel_unit(kind, channel), points=points.tolist()
        )
        for kind, signal in window.signals.items()
        for source in [window.capture.source(kind)]
        for name, channel, points in zip(
            channel_names(source), source.channels, signal, strict=True
        )
    ]
    return bodies.EvidenceWindow(
        id=window.id,
        start=utc(window.start_ns),
        end=utc(window.end_ns),
        line_hz=window.capture.line_hz,
        channels=channels,
    )
