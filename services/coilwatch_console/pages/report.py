"""`diagnose --report`: the console's evidence for recordings, as one self-contained page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from coilwatch.baseline.assessment import Assessment
from coilwatch.errors import BadInputError
from coilwatch.features.condition_indicators import measure
from coilwatch.files.outputs import write_output
from coilwatch.models.classifier import Classifier
from coilwatch.models.diagnosis import Diagnosis
from coilwatch.schema.conditions import ABNORMAL_CHANGE, Meaning, Severity, meaning_of
from coilwatch.schema.verdicts import Prediction, is_fault
from coilwatch.signals.recording import Recording
from coilwatch.signals.windows import Window
from coilwatch_console.pages.rendering import render
from coilwatch_console.pages.window_plots import Signals, draw_window

MOST_RECORDINGS = 200
"""Each adds about 100 kB."""
_CANDIDATES = 64


@dataclass(frozen=True)
class Case:
    """What the report says of one recording."""

    name: str
    windows: int
    line_hz: float
    diagnoses: Sequence[Diagnosis]
    assessment: Assessment | None
    shown: int
    """Which window is drawn. The fields below are of that one."""
    predictions: Sequence[Prediction]
    indicators: Mapping[str, float]
    signals: Signals

    @property
    def faults(self) -> list[Meaning]:
        """What was found, the most urgent first, each with the tests that confirm it."""
        labels = dict.fromkeys(one.label for one in self.diagnoses if is_fault(one.label))
        faults = [meaning_of(label) for label in labels]
        if self.assessment and self.assessment.label == ABNORMAL_CHANGE:
            change = meaning_of(ABNORMAL_CHANGE)
            tests = [t for cause in self.assessment.causes for t in meaning_of(cause).confirm_with]
            confirm_with = tuple(dict.fromkeys(tests)) or change.confirm_with
            faults.append(replace(change, confirm_with=confirm_with))
        return sorted(faults, key=lambda fault: list(Severity).index(fault.severity))


def check_report(path: Path, recordings: int) -> None:
    """Refuse before the work starts. `--report *.wav` must not overwrite the first recording."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise BadInputError(f"--report is {path}; give it a name that ends in .html")
    if recordings > MOST_RECORDINGS:
        raise BadInputError(
            f"a report takes at most {MOST_RECORDINGS} recordings, and {recordings} are named. "
            "Name fewer, or use --json."
        )


def study(
    recording: Recording,
    classifiers: Sequence[Classifier],
    diagnoses: Sequence[Diagnosis],
    assessment: Assessment | None,
) -> Case:
    """Choose the window that best shows the verdicts, among some spread over the recording."""
    capture = recording.capture()
    count = min(capture.windows, _CANDIDATES)
    indexes = [place * capture.windows // count for place in range(count)]
    windows = list(recording.windows(capture, indexes))
    said = list(zip(*(classifier.classify(windows) for classifier in classifiers), strict=True))
    best = min(range(count), key=lambda n: _misfit(windows[n], said[n], diagnoses, assessment))
    indicators = measure(windows[best])
    return Case(
        recording.name,
        capture.windows,
        recording.line_hz,
        diagnoses,
        assessment,
        indexes[best],
        said[best],
        indicators,
        draw_window(windows[best], indicators, assessment.expected if assessment else {}),
    )


def write_report(cases: Sequence[Case], path: Path, shipped: bool) -> None:
    page = render("templates/report.html", cases=cases, shipped=shipped, now=datetime.now(UTC))
    write_output(path, page.encode(errors="replace"))


def _misfit(
    window: Window,
    predictions: Sequence[Prediction],
    diagnoses: Sequence[Diagnosis],
    assessment: Assessment | None,
) -> tuple[float, int, int]:
    distance = 0.0
    # The baseline reports a recording's worst stretch, which may be a small part of it.
    if assessment and assessment.label == ABNORMAL_CHANGE:
        worst = assessment.departures[0]
        distance = abs(measure(window).get(worst.indicator, float("inf")) - worst.value)
    dissent = sum(p.label != d.label for p, d in zip(predictions, diagnoses, strict=True))
    return distance, len(window.defects), dissent
