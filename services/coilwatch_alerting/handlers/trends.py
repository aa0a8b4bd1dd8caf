"""What is kept for later: hourly trends, and samples of healthy running to train on."""

from collections.abc import Mapping

from coilwatch.schema.verdicts import DE_ENERGISED, TRANSIENT
from coilwatch.signals.windows import Window
from coilwatch_alerting.rules.open_trend import OpenTrend
from coilwatch_alerting.state import Asset

_HOUR_NS = 3600 * 10**9
_MOST_SERIES = 4096
"""A fuller record is published early. The hour's records are merged by their counts."""
_DOUBLINGS = 16
"""Healthy windows are kept 2 s apart at first, then 4 s, 8 s, and at last 18 hours."""


def add_to_trend(
    asset: Asset,
    time_ns: int,
    values: Mapping[str, float | None],
    backfill: bool,
    expected: Mapping[str, float] | None = None,
) -> None:
    """Add to the mean of an hour. Backfill has its own, so that it can come amid live data."""
    if not asset.policy.keeps_trends:
        return
    source, hour_ns = "backfill" if backfill else "live", time_ns - time_ns % _HOUR_NS
    trends = asset.state.trends
    current = trends.get(source)
    if current is None or current.hour_ns != hour_ns or len(current.names) > _MOST_SERIES:
        _close(asset, source)
        current = trends[source] = OpenTrend(hour_ns)
    current.add(values, expected or {})


def close_finished(asset: Asset, now_ns: int) -> None:
    """Publish the hours to which nothing more is likely to come."""
    if asset.state.trends:
        _close(asset, "backfill")
        if now_ns - (asset.heard_ns or 0) > _HOUR_NS:
            _close(asset, "live")


def keep_if_healthy(asset: Asset, window: Window, time_ns: int, labels: set[str]) -> None:
    """`labels` are the latest verdicts on the window's layout."""
    state = asset.state
    interval_ns = 2 ** min(state.healthy_kept, _DOUBLINGS) * 10**9
    if abs(time_ns - state.healthy_kept_ns) < interval_ns:
        return
    is_suspect = state.incidents.transformer_in_alarm or bool(asset.suspects)
    if not is_suspect and labels.isdisjoint({DE_ENERGISED, TRANSIENT}):
        state.healthy_kept, state.healthy_kept_ns = state.healthy_kept + 1, time_ns
        asset.pending.kept.append((window, ""))


def _close(asset: Asset, source: str) -> None:
    if current := asset.state.trends.pop(source, None):
        asset.pending.changed = True
        if (trend := current.closed(asset.name)).means:
            asset.pending.trends.append(trend)
