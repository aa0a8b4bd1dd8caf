"""What is kept for later: hourly trends, and samples of healthy running to train on."""

from collections.abc import Mapping

from coilwatch.schema import trends
from coilwatch.schema.documents import utc
from coilwatch.schema.trends import Trend
from coilwatch.schema.verdicts import DE_ENERGISED, TRANSIENT
from coilwatch.signals.readings import Reading
from coilwatch.signals.windows import Window
from coilwatch_alerting.state import Asset

HOUR_NS = 3600 * 10**9

_MOST_SERIES = 4096
_DOUBLINGS = 16
"""Healthy windows are kept 2 s apart at first, then 4 s, 8 s, and at last 18 hours."""


def add_to_trend(
    asset: Asset, time_ns: int, values: Mapping[str, float | None], backfill: bool
) -> None:
    hour = utc(time_ns - time_ns % HOUR_NS)
    trend = asset.state.trend
    if trend and (trend.hour != hour or len(trend.means) > _MOST_SERIES):
        close_trend(asset)
    trend = asset.state.trend = asset.state.trend or Trend(asset=asset.name, hour=hour)
    trend.add(values)


def add_reading(asset: Asset, reading: Reading) -> None:
    hottest = asset.state.readings.operating_at(reading.time_ns).temperature
    values = {
        trends.LOAD: reading.load_pu,
        trends.VOLTAGE: reading.voltage_pu,
        trends.TEMPERATURE: hottest if reading.temperatures_c else None,
    }
    add_to_trend(asset, reading.time_ns, values, reading.backfill)


def close_trend(asset: Asset) -> None:
    if trend := asset.state.trend:
        asset.pending.trends.append(trend)
        asset.pending.changed = True
        asset.state.trend = None


def keep_if_healthy(asset: Asset, window: Window) -> None:
    state = asset.state
    interval_ns = 2 ** min(state.healthy_kept, _DOUBLINGS) * 10**9
    if abs(window.end_ns - state.healthy_kept_ns) < interval_ns:
        return
    is_suspect = state.incidents.transformer_in_alarm or bool(asset.suspects)
    if not is_suspect and state.latest_labels.isdisjoint({DE_ENERGISED, TRANSIENT}):
        state.healthy_kept, state.healthy_kept_ns = state.healthy_kept + 1, window.end_ns
        asset.pending.kept.append((window, ""))
