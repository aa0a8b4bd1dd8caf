"""`diagnose --report`: the conclusion on one asset's recordings, and then the evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

from coilwatch.api.result import Result
from coilwatch.baseline.assessment import Assessment
from coilwatch.baseline.peer_comparison import Outlier, rank_phases
from coilwatch.baseline.recordings import BaselineFile
from coilwatch.features.condition_indicators import measure_all, typical
from coilwatch.indicator_words import words_of
from coilwatch.models.diagnosis import Diagnosis
from coilwatch.reports.conclusion import Conclusion, Outcome, conclude, urgency
from coilwatch.reports.page import render
from coilwatch.reports.recordings import RecordingFacts, period_words
from coilwatch.reports.window_plots import ChannelFigure, draw_channels
from coilwatch.schema.conditions import Meaning
from coilwatch.signals.recipe import window_offset_s
from coilwatch.signals.simulated import SIMULATED
from coilwatch.signals.windows import Window

MOST_RECORDINGS = 200
"""Each adds about 100 kB."""
_CANDIDATES = 64


@dataclass(frozen=True)
class Case:
    """What the report says of one recording. It holds no samples, and no file."""

    facts: RecordingFacts
    conclusion: Conclusion
    verdicts: Sequence[Diagnosis]
    assessment: Assessment | None
    cannot_see: Mapping[str, str]
    shown_s: float
    """Where the window that is drawn starts. The fields below are of that one."""
    indicators: Mapping[str, float]
    phases: Sequence[Outlier]
    figures: Sequence[ChannelFigure]


def study(result: Result, name: str) -> Case:
    window, indicators = _telling_window(result)
    notes = [f"The {defect.words} of {result.windows}" for defect in result.defects]
    notes += [
        f"The {kind} sensor's clock is {share:+.1%} off, which was allowed for"
        for kind, share in result.clock_error.items()
    ]
    return Case(
        RecordingFacts.of(result.recording, name, [*notes, *result.warnings]),
        conclude(result.verdicts, result.baseline, has_signal=bool(indicators)),
        result.verdicts,
        result.baseline,
        result.cannot_see,
        window_offset_s(window.index, window.capture.line_hz),
        indicators,
        rank_phases(indicators, window.capture.sources),
        draw_channels(window, indicators, result.baseline.expected if result.baseline else {}),
    )


def diagnosis_page(
    cases: Sequence[Case],
    unread: Mapping[str, str],
    asset: str,
    baseline: BaselineFile | None,
    shipped: bool,
) -> str:
    """`unread` gives the reason by each file's name. `shipped` says whose the models are."""
    recordings = [case.facts for case in cases]
    outcomes = Counter(case.conclusion.outcome for case in cases)
    outcomes[Outcome.NOT_JUDGED] += len(unread)
    findings: dict[str, list[Meaning]] = {}
    for finding in sorted((f for case in cases for f in case.conclusion.findings), key=urgency):
        findings.setdefault(finding.words, []).append(finding)
    judged = [c for c in cases if c.conclusion.outcome is not Outcome.NOT_JUDGED] or cases
    learnt = [c for kind in baseline.kinds for c in baseline.channels(kind)] if baseline else []
    return render(
        "diagnosis.html",
        cases=cases,
        unread=unread,
        asset=asset,
        baseline=baseline,
        shipped=shipped,
        outcomes={outcome: outcomes[outcome] for outcome in Outcome if outcomes[outcome]},
        findings=list(findings.values()),
        period=period_words(recordings),
        sensors=dict.fromkeys(sensor for one in recordings for sensor in one.sensors),
        judged=len(judged),
        cannot_see=Counter(reason for case in judged for reason in case.cannot_see.values()),
        simulated=any(one.simulated for one in recordings)
        or any(channel.sensor.startswith(SIMULATED) for channel in learnt),
        words_of=words_of,
    )


def _telling_window(result: Result) -> tuple[Window, dict[str, float]]:
    """Choose the window nearest to the baseline's worst departure, or else a typical one."""
    recording, assessment = result.recording, result.baseline
    indexes: Sequence[int] = range(result.windows)
    if spans := [verdict.during_s for verdict in result.verdicts if verdict.during_s]:
        (first_s, last_s), line_hz = spans[0], recording.line_hz
        within = [n for n in indexes if first_s <= window_offset_s(n, line_hz) <= last_s]
        indexes = within or indexes
    windows = list(recording.windows(indexes=indexes[:: 1 + len(indexes) // _CANDIDATES]))
    measured = measure_all(windows)
    wanted = {name: value for name, value in typical(measured).items() if name.endswith("/level")}
    if assessment and assessment.anomalous and assessment.departures:
        wanted = {assessment.departures[0].indicator: assessment.departures[0].value}

    def distance(pair: tuple[Window, dict[str, float]]) -> float:
        return sum(abs(pair[1].get(n, inf) - v) / (abs(v) or 1) for n, v in wanted.items())

    return min(zip(windows, measured, strict=True), key=distance)
