"""`coilwatch.diagnose`: the models' verdicts on a recording, and its distance from a baseline."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from coilwatch.api.baselines import read_baseline
from coilwatch.api.clock_errors import at_true_rates, clock_errors
from coilwatch.api.reading import Readable, as_recording
from coilwatch.api.resolution import coarse_channels
from coilwatch.api.result import ChannelDefect, DefectCounter, Result, in_true_units
from coilwatch.baseline.recordings import BaselineFile, as_learnt, compare, unseen
from coilwatch.files import ReadOptions
from coilwatch.models import diagnosis
from coilwatch.models.bundle import common_line_hz, find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.signals.recording import Recording
from coilwatch.signals.windows import Window

Model = Classifier | str | PathLike[str]


def diagnose(
    recording: Readable,
    baseline: BaselineFile | str | PathLike[str] | None = None,
    models: Model | Iterable[Model] | None = None,
    *,
    progress: Callable[[Iterator[Window], int], Iterable[Window]] | None = None,
    **flags: Any,
) -> Result:
    """Return each model's verdict, and with a baseline whether the asset has changed.

    `baseline` is one from `learn`, or its file. It also gives the models their reference.
    `models` are folders from `coilwatch train`; the default is the shipped ones, and `[]` is none.
    `progress` wraps the windows, given their number. `flags` are those of `read`.
    """
    classifiers = load_models(models)
    if isinstance(baseline, str | PathLike):
        baseline = read_baseline(Path(baseline))
    options = with_fallbacks(ReadOptions.from_flags(**flags), classifiers, baseline)
    recording = as_recording(recording, options)
    assessment = compare(recording, baseline) if baseline else None
    errors = clock_errors(recording)
    recording = at_true_rates(recording, errors)
    recording = as_learnt(recording, baseline) if baseline else recording
    capture = recording.capture()
    defects = DefectCounter()
    windows = defects.counting(recording.windows(capture))
    shown = progress(windows, capture.windows) if progress else windows
    verdicts = tuple(diagnosis.diagnose(shown, classifiers, baseline.watch if baseline else None))
    if assessment:
        departures = in_true_units(assessment.departures, capture.sources)
        assessment = replace(assessment, departures=departures)
    found = defects.found()
    blind = (assessment.unseen if assessment else {}) or _unseen(recording, found)
    named = {*(one.label for one in verdicts), *(assessment.causes[:1] if assessment else ())}
    return Result(
        file=recording.name,
        windows=capture.windows,
        verdicts=verdicts,
        defects=found,
        warnings=(*recording.warnings, *coarse_channels(recording)),
        clock_error=errors,
        cannot_see={fault: reason for fault, reason in blind.items() if fault not in named},
        baseline=assessment,
        recording=recording,
    )


def _unseen(recording: Recording, defects: Sequence[ChannelDefect]) -> dict[str, str]:
    """A source whose samples are mostly defective sees no more than one that is absent."""
    windows = recording.capture().windows
    working = {
        kind: track
        for kind, track in recording.tracks.items()
        if 2 * sum(one.windows for one in defects if one.kind is kind)
        <= windows * len(track.source.channels)
    }
    return unseen(replace(recording, tracks=working))


def load_models(models: Model | Iterable[Model] | None) -> list[Classifier]:
    if models is None:
        return list(_shipped())
    if isinstance(models, Classifier):
        return [models]
    if isinstance(models, str | PathLike):
        return [Classifier(folder) for folder in find_bundles(Path(models)).values()]
    return [classifier for model in models for classifier in load_models(model)]


def with_fallbacks(
    options: ReadOptions, classifiers: Sequence[Classifier], baseline: BaselineFile | None = None
) -> ReadOptions:
    """Assume the kinds and the grid of the baseline, or else of the models, where nothing says."""
    if baseline:
        return options.with_fallbacks(baseline.kinds, baseline.line_hz)
    return options.with_fallbacks(
        [kind for classifier in classifiers for kind in classifier.kinds],
        common_line_hz(classifier.manifest for classifier in classifiers),
    )


@cache
def _shipped() -> tuple[Classifier, ...]:
    return tuple(map(Classifier, find_bundles(None).values()))
