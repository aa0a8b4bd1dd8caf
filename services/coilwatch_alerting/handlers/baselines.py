"""Sets one vote's indicators against the asset's baseline, and files what came of it."""

from base64 import b64encode
from collections.abc import Mapping

from coilwatch.baseline.detector import Assessment, Baseline
from coilwatch.schema import protobuf
from coilwatch.schema.alarms import BaselineStatus
from coilwatch.schema.documents import utc
from coilwatch.schema.trends import SCORE, Snapshot
from coilwatch.schema.verdicts import DE_ENERGISED, TRANSIENT, UNKNOWN
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import trends
from coilwatch_alerting.recency import remember
from coilwatch_alerting.rules.voting import layout_of, sensor_name
from coilwatch_alerting.state import Asset

BASELINE = "baseline"

_LAYOUTS = 16
_SNAPSHOT_EVERY_NS = 60 * 10**9


def compare(asset: Asset, window: Window, indicators: Mapping[str, float], now_ns: int) -> str:
    """Return the baseline's vote. Backfill teaches the baseline and fills trends, and no more."""
    state, layout = asset.state, layout_of(window.capture)
    watch = asset.watches.get(layout) or Baseline()
    remember(asset.watches, layout, watch, _LAYOUTS)
    operating = state.readings.operating_at(window.end_ns)
    assessment = watch.observe(indicators, operating, window.end_ns, asset.policy.commissioning)
    if assessment.label not in (DE_ENERGISED, TRANSIENT):
        score = None if assessment.label == UNKNOWN else assessment.score
        trends.add_to_trend(asset, window.end_ns, {**indicators, SCORE: score})
    if window.capture.backfill:
        return assessment.label
    earlier = state.baselines.get(layout)
    remember(state.baselines, layout, _status(window, assessment), _LAYOUTS)
    is_due = now_ns - asset.snapshot_at_ns.get(layout, 0) >= _SNAPSHOT_EVERY_NS
    if is_due or earlier is None or earlier.label != assessment.label:
        remember(asset.snapshot_at_ns, layout, now_ns, _LAYOUTS)
        asset.news.snapshots[layout] = Snapshot(
            asset=asset.name,
            time=utc(window.end_ns),
            window_base64=b64encode(protobuf.write_window_record(window)).decode(),
            indicators=dict(indicators),
            expected=dict(assessment.expected),
        )
    return assessment.label


def _status(window: Window, assessment: Assessment) -> BaselineStatus:
    return BaselineStatus.model_validate(
        {
            "sensors": list(map(sensor_name, window.capture.sources)),
            "label": assessment.label,
            "score": assessment.score,
            "progress": assessment.progress.share,
            "awaiting": assessment.progress.awaited,
            "departures": list(map(vars, assessment.departures)),
            "likely_causes": assessment.causes,
        }
    )
