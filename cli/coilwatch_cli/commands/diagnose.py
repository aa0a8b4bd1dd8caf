"""`coilwatch diagnose`: each model's verdict on recordings."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch.errors import BadInputError
from coilwatch.schema.verdicts import NORMAL, NOT_APPLICABLE, is_fault
from coilwatch_cli.options import model_option, read_options
from coilwatch_cli.refusals import Refusals
from coilwatch_cli.terminal import say

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from coilwatch.api.result import Result
    from coilwatch.baseline.assessment import Assessment
    from coilwatch.files import ReadOptions
    from coilwatch.models.bundle import Manifest
    from coilwatch.models.diagnosis import Diagnosis
    from coilwatch.signals.recording import Recording
    from coilwatch.signals.windows import Window

_SHOWN_DEVIATIONS = 3


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@model_option
@click.option(
    "--baseline",
    "baseline_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also compare each recording with the asset's healthy past, from `coilwatch learn`.",
)
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.html",
    help="Also write the conclusion and the evidence as one page, which prints.",
)
@click.option("--asset", default="", metavar="NAME", help="The transformer's name, for the report.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each recording.")
@read_options
def command(
    files: tuple[str, ...],
    model: Path | None,
    baseline_path: Path | None,
    report: Path | None,
    asset: str,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Give each model's verdict on each recording.

    The shipped models have seen only simulated transformers. A file that cannot be read is named,
    the others are judged, and the exit status is 2.
    """
    from dataclasses import replace

    from coilwatch.api.baselines import read_baseline
    from coilwatch.api.diagnosing import diagnose, load_models, with_fallbacks
    from coilwatch.files import open_recording
    from coilwatch.reports.diagnosis import MOST_RECORDINGS, diagnosis_page, study
    from coilwatch.reports.page import check_report, write_page
    from coilwatch.reports.recordings import for_a_reader, short_names

    if report:
        check_report(report, files)
        if len(files) > MOST_RECORDINGS:
            raise BadInputError(
                f"a report takes at most {MOST_RECORDINGS} recordings, and {len(files)} are named. "
                "Name fewer, or use --json."
            )
    classifiers = load_models(model)
    baseline = read_baseline(baseline_path) if baseline_path else None
    options = with_fallbacks(options, classifiers, baseline)
    cases, unread, names, refusals = [], {}, short_names(files if report else []), Refusals()
    told: set[str] = set()
    for file in files:
        try:
            recording = replace(open_recording(Path(file), options), name=file)
            result = diagnose(recording, baseline, classifiers, progress=_progress)
            cases += [study(result, names[file])] if report else []
        except BadInputError as error:
            refusals.note(error)
            unread[names.get(file, file)] = for_a_reader(str(error), file)
            continue
        if as_json:
            click.echo(json.dumps(dict(result)))
            continue
        for line in _describe(result, [each.manifest for each in classifiers], told):
            say(line)
    if report and cases:
        write_page(report, diagnosis_page(cases, unread, asset, baseline, shipped=model is None))
        click.echo(f"Wrote {report}", err=True)
    refusals.exit_if_any()


def _progress(windows: Iterator[Window], count: int) -> Iterable[Window]:
    from tqdm import tqdm

    return tqdm(windows, total=count, unit="window", leave=False, disable=None)


def _describe(result: Result, models: list[Manifest], told: set[str]) -> Iterator[str]:
    """`told` gathers the reasons why a fault cannot be seen, so that each is given once."""
    yield f"{result.file}: {result.windows} window(s)"
    yield from (f"  {defect.words}" for defect in result.defects)
    for kind, share in result.clock_error.items():
        true_hz = result.recording.tracks[kind].source.rate_hz
        yield f"  {kind}: clock error of {share:+.1%}; by the hum, the rate is {true_hz:.0f} Hz"
    faults = [verdict.label for verdict in result.verdicts if is_fault(verdict.label)]
    for verdict, model in zip(result.verdicts, models, strict=True):
        yield _describe_verdict(verdict)
        if verdict.label == NOT_APPLICABLE:
            yield f"    {_misfit(result.recording, model)}"
        unlearnt = [fault for fault in faults if fault not in model.labels]
        unseen = [f for f in (*verdict.cannot_see, *unlearnt) if f not in result.cannot_see]
        if verdict.label == NORMAL and unseen:
            yield f"    it cannot see {', '.join(dict.fromkeys(unseen))}"
    if result.baseline:
        yield from _describe_change(result.baseline)
    if result.anomalous is False or any(verdict.label == NORMAL for verdict in result.verdicts):
        unseen_by = result.cannot_see
        if again := [fault for fault, reason in unseen_by.items() if reason in told]:
            yield f"  as above, the sensors cannot see {', '.join(again)}"
        yield from (f"  {r}" for r in dict.fromkeys(unseen_by.values()) if r not in told)
        told.update(unseen_by.values())


def _describe_verdict(verdict: Diagnosis) -> str:
    confidence = f"{verdict.confidence:.1%}" if verdict.confidence else ""
    line = f"  {verdict.model:<9} {verdict.label:<18} {confidence:>6}"
    if verdict.awaits_reference:
        line += "  awaits a healthy reference of this unit; give one with --baseline"
    if verdict.during_s:
        line += "  from {:g} to {:g} s".format(*verdict.during_s)
    if len(verdict.windows) > 1:
        line += f"  ({', '.join(f'{n} {label}' for label, n in verdict.windows.items())})"
    return line.rstrip()


def _misfit(recording: Recording, model: Manifest) -> str:
    has = {kind: len(track.source.channels) for kind, track in recording.tracks.items()}
    takes = {kind: model.inputs[kind].channels for kind in model.kinds}
    held, wanted = (", ".join(f"{n} of {k}" for k, n in each.items()) for each in (has, takes))
    advice = "; choose with --signal KIND=CHANNELS" if takes.keys() & has.keys() else ""
    return f"the channels are {held}, and it takes {wanted}{advice}"


def _describe_change(assessment: Assessment) -> Iterator[str]:
    line = f"  {'baseline':<9} {assessment.label}"
    is_scored = assessment.is_decided
    yield f"{line:<30} score {assessment.score:.2f} (abnormal from 1)" if is_scored else line
    if assessment.causes:
        yield f"    likely causes: {', '.join(assessment.causes)}"
    if assessment.advisories:
        yield f"    advisories: {', '.join(assessment.advisories)}"
    if assessment.anomalous:
        shown = (one for one in assessment.departures if abs(one.deviations) >= _SHOWN_DEVIATIONS)
        yield from (f"    {departure.words}" for departure in shown)
