"""Sets each ballot's indicators against the asset's baseline, and casts the baseline's votes."""

from base64 import b64encode
from collections.abc import Mapping
from functools import partial
from itertools import compress

from coilwatch.baseline import changes
from coilwatch.baseline.assessment import Assessment, IndicatorDeparture
from coilwatch.baseline.commissioning import CommissioningProgress
from coilwatch.baseline.detector import Baseline
from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import for_any_channels, is_trended
from coilwatch.schema import protobuf
from coilwatch.schema.alarms import Alarm, Command, Evidence
from coilwatch.schema.baseline_status import BaselineStatus, Departure, Spell
from coilwatch.schema.conditions import ABNORMAL_CHANGE, DRIFT, meaning_of
from coilwatch.schema.documents import utc
from coilwatch.schema.labels import as_label
from coilwatch.schema.trends import SCORE, Snapshot
from coilwatch.schema.verdicts import DE_ENERGISED, NORMAL, TRANSIENT, UNKNOWN
from coilwatch.signals.windows import Window
from coilwatch_alerting.handlers import trends, votes
from coilwatch_alerting.rules.debounce import Rule
from coilwatch_alerting.rules.voting import Vote, layout_of, sensor_name
from coilwatch_alerting.state import Asset

BASELINE = "baseline"

_SNAPSHOT_EVERY_NS, _CALM_SNAPSHOT_EVERY_NS = 60 * 10**9, 600 * 10**9
_NOTABLE_DEVIATIONS = 3
_ADVISORY_RULE = Rule(needed=1, last=1, calm=1, hold_s=0)
"""`changes.follow` has already waited for an advisory to last."""


def on_ballot(
    asset: Asset, window: Window, indicators: Mapping[str, float], time_ns: int, now_ns: int
) -> None:
    """Cast the baseline's votes. Backfill teaches the baseline and fills trends, and no more."""
    layout, is_backfill = layout_of(window.capture), window.capture.backfill
    if layout not in asset.baselines:
        asset.baselines[layout] = Baseline()
    baseline, earlier = asset.baselines[layout], asset.state.baselines.get(layout)
    if not is_backfill:
        baseline.keep_departures_of([one.condition for one in earlier.changes] if earlier else [])
    assessment = _assess(asset, baseline, window, indicators, time_ns)
    if assessment.label not in (DE_ENERGISED, TRANSIENT):
        values: dict[str, float | None] = dict(
            compress(indicators.items(), _are_trended(tuple(indicators)))
        )
        values[SCORE] = assessment.fault_score if assessment.is_decided else None
        trends.add_to_trend(asset, time_ns, values, is_backfill, assessment.expected)
    if is_backfill:
        return

    if window.capture.windows == 1:
        asset.pending.departures[window.id] = assessment.departures
    status = asset.state.baselines[layout] = _status(window, baseline, assessment, earlier, time_ns)
    if earlier is None or earlier.label != status.label or _is_snapshot_due(asset, window, now_ns):
        asset.snapshot_at_ns[layout] = now_ns
        asset.pending.snapshots[layout] = Snapshot(
            asset=asset.name,
            time=utc(time_ns),
            window_base64=b64encode(protobuf.write_window_record(window)).decode(),
            indicators=dict(indicators),
            expected=dict(assessment.expected),
        )

    explain, rule = partial(_explain, status), asset.policy.rule
    if votes.matters(asset, status.label):
        kinds = (*window.signals, *(window.partial if status.label != NORMAL else ()))
        sensors = frozenset(sensor_name(window.capture.source(kind)) for kind in kinds)
        vote = Vote(BASELINE, layout, sensors, status.label, time_ns, window.id)
        votes.cast(asset, vote, rule, now_ns, partial(explain, ABNORMAL_CHANGE), window)
    was_lasting = {one.condition for one in (earlier.changes if earlier else ()) if one.is_lasting}
    lasting = {one.condition for one in status.changes if one.is_lasting}
    for condition in sorted((lasting | was_lasting) - {ABNORMAL_CHANGE}):
        label = condition if condition in lasting else NORMAL
        # It names no sensors, so that one which has died since cannot keep it from clearing.
        vote = Vote(condition, layout, frozenset(), label, time_ns, window.id)
        votes.cast(asset, vote, _ADVISORY_RULE, now_ns, partial(explain, condition), window)


def on_close(asset: Asset, alarm: Alarm, command: Command) -> None:
    """End the spell behind an incident, and if that was a false alarm add its state as healthy.

    Raises BadInputError if a baseline has no room for it.
    """
    is_false = command.finding is not None and as_label(command.finding) == NORMAL
    if is_false:
        for baseline in asset.baselines.values():
            baseline.accept(alarm.condition)
    for status in asset.state.baselines.values():
        status.changes = [one for one in status.changes if one.condition != alarm.condition]
        if is_false and alarm.condition in (DRIFT, ABNORMAL_CHANGE):
            status.daily_scores, status.today = [], None


def _is_snapshot_due(asset: Asset, window: Window, now_ns: int) -> bool:
    layout = layout_of(window.capture)
    status, has_alarms = asset.state.baselines[layout], bool(asset.state.incidents.alarms)
    is_calm = status.label == NORMAL and status.change_score < 1 and not has_alarms
    every_ns = _CALM_SNAPSHOT_EVERY_NS if is_calm else _SNAPSHOT_EVERY_NS
    if layout not in asset.snapshot_at_ns:
        # A new owner takes a random age, or it would write the whole fleet's at once.
        asset.snapshot_at_ns[layout] = now_ns - int(window.capture.key, 16) % every_ns
    return now_ns - asset.snapshot_at_ns[layout] >= every_ns


@for_any_channels
def _are_trended(names: tuple[str, ...]) -> list[bool]:
    return list(map(is_trended, names))


def _assess(
    asset: Asset, baseline: Baseline, window: Window, indicators: Mapping[str, float], time_ns: int
) -> Assessment:
    try:
        baseline.check_units(window.capture.sources)
    except BadInputError as error:
        return Assessment(
            UNKNOWN,
            0.0,
            CommissioningProgress(0.0, f"the unit that was learnt, or relearn: {error}"),
        )
    operating, policy = asset.operating_at(time_ns, window.capture.backfill), asset.policy
    return baseline.observe(
        indicators, operating, time_ns, policy.commissioning, policy.sensitivity
    )


def _status(
    window: Window,
    baseline: Baseline,
    assessment: Assessment,
    earlier: BaselineStatus | None,
    time_ns: int,
) -> BaselineStatus:
    time, label = utc(time_ns), assessment.label
    if label in assessment.advisories:
        label = NORMAL if assessment.is_whole else UNKNOWN
    shown = _notable(assessment) or assessment.departures[:1]
    status = BaselineStatus(
        sensors=list(map(sensor_name, window.capture.sources)),
        time=time,
        label=label,
        score=assessment.fault_score,
        change_score=assessment.score,
        progress=assessment.progress.share,
        awaiting=assessment.progress.awaited,
        departures=[Departure(**vars(one)) for one in shown],
        likely_causes=list(assessment.causes),
        advisories=list(assessment.advisories),
        cannot_see=list(assessment.unseen.values()),
        added_states=max((len(one.states) for one in baseline.reservoirs), default=0),
    )
    elapsed_s = 0.0
    if earlier:
        status.changes, status.today = earlier.changes, earlier.today
        status.daily_scores = earlier.daily_scores
        elapsed_s = (time - (earlier.time or time)).total_seconds()
    present = set(assessment.advisories)
    if status.label in (NORMAL, ABNORMAL_CHANGE):
        changes.record_score(status, time)
        trend = changes.trend_of(tuple(status.daily_scores))
        if status.label == ABNORMAL_CHANGE:
            present.add(ABNORMAL_CHANGE)
        elif trend and trend.nears_threshold:
            present.add(DRIFT)
    # A vote that could judge nothing is no evidence that a change has gone.
    if present or (status.changes and status.label == NORMAL):
        status.changes = changes.follow(status, sorted(present), time, elapsed_s)
    return status


def _notable(assessment: Assessment) -> list[IndicatorDeparture]:
    return [one for one in assessment.departures if abs(one.deviations) >= _NOTABLE_DEVIATIONS]


def _explain(status: BaselineStatus, condition: str) -> Evidence:
    meaning = meaning_of(condition)
    causes = status.likely_causes if condition == ABNORMAL_CHANGE else []
    tests = [test for cause in causes for test in meaning_of(cause).confirm_with]
    spell = "".join(_in_words(one) for one in status.changes if one.condition == condition)
    return Evidence(
        summary=f"{meaning.words}.{spell}",
        sensors=status.sensors,
        indicators=status.departures,
        likely_causes=causes,
        confirm_with=list(dict.fromkeys(tests or meaning.confirm_with)),
    )


def _in_words(change: Spell) -> str:
    if change.onset == change.first_seen:
        return f" It came as a step, at {change.onset:%Y-%m-%d %H:%M} UTC."
    return (
        f" It began about {change.onset:%Y-%m-%d}, and grows by "
        f"{change.rate_per_day:.1%} of the threshold a day."
    )
