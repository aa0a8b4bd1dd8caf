"""Sets one vote's indicators against the asset's baseline, and files what came of it."""

from base64 import b64encode
from collections.abc import Mapping

from coilwatch.baseline.detector import Assessment, Baseline
from coilwatch.schema import protobuf
from coilwatch.schema.alarms import Evidence
from coilwatch.schema.baseline_status import BaselineStatus
from coilwatch.schema.conditions import ABNORMAL_CHANGE, meaning_of
from coilwatch.schema.documents import utc
from coilwatch.schema.trends import SCORE, Snapshot
from coilwatch.schema.verdicts import DE_ENERGISED, TRANSIENT, UNKNOWN
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import trends, votes
from coilwatch_alerting.rules.voting import Vote, layout_of, sensor_name
from coilwatch_alerting.state import Asset

BASELINE = "baseline"

_SNAPSHOT_EVERY_NS = 60 * 10**9


def on_ballot(
    asset: Asset, window: Window, indicators: Mapping[str, float], time_ns: int, now_ns: int
) -> None:
    """Cast the baseline's vote. Backfill teaches the baseline and fills trends, and no more."""
    state, layout = asset.state, layout_of(window.capture)
    if layout not in asset.baselines:
        asset.baselines[layout] = Baseline()
    watch = asset.baselines[layout]
    operating = asset.operating_at(time_ns, window.capture.backfill)
    assessment = watch.observe(indicators, operating, time_ns, asset.policy.commissioning)
    if assessment.label not in (DE_ENERGISED, TRANSIENT):
        score = None if assessment.label == UNKNOWN else assessment.score
        trends.add_to_trend(asset, time_ns, {**indicators, SCORE: score}, window.capture.backfill)
    if window.capture.backfill:
        return
    earlier = state.baselines.get(layout)
    status = state.baselines[layout] = _status(window, assessment, time_ns)
    is_due = now_ns - asset.snapshot_at_ns.get(layout, 0) >= _SNAPSHOT_EVERY_NS
    if is_due or earlier is None or earlier.label != assessment.label:
        asset.snapshot_at_ns[layout] = now_ns
        asset.pending.snapshots[layout] = Snapshot(
            asset=asset.name,
            time=utc(time_ns),
            window_base64=b64encode(protobuf.write_window_record(window)).decode(),
            indicators=dict(indicators),
            expected=dict(assessment.expected),
        )
    sensors = frozenset(sensor_name(window.capture.source(kind)) for kind in window.signals)
    vote = Vote(BASELINE, layout, sensors, assessment.label, time_ns, window.id)
    votes.cast(asset, vote, asset.policy.rule, now_ns, lambda: _explain(status), window)


def _explain(status: BaselineStatus) -> Evidence:
    meaning = meaning_of(ABNORMAL_CHANGE)
    tests = [test for cause in status.likely_causes for test in meaning_of(cause).confirm_with]
    channels = dict.fromkeys(departure.channel for departure in status.departures)
    return Evidence(
        summary=f"{meaning.words}, on {', '.join(channels or status.sensors)}.",
        likely_causes=status.likely_causes,
        confirm_with=list(dict.fromkeys(tests or meaning.confirm_with)),
    )


def _status(window: Window, assessment: Assessment, time_ns: int) -> BaselineStatus:
    return BaselineStatus.model_validate(
        {
            "sensors": list(map(sensor_name, window.capture.sources)),
            "time": utc(time_ns),
            "label": assessment.label,
            "score": assessment.score,
            "progress": assessment.progress.share,
            "awaiting": assessment.progress.awaited,
            "departures": list(map(vars, assessment.departures)),
            "likely_causes": assessment.causes,
        }
    )
