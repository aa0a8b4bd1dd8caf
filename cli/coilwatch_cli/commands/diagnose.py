"""`coilwatch diagnose`: each model's verdict on recordings."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch.schema.verdicts import NORMAL, NOT_APPLICABLE, is_fault
from coilwatch_cli.commands.learn import read_baseline
from coilwatch_cli.options import read_options

if TYPE_CHECKING:
    from coilwatch.baseline.assessment import Assessment
    from coilwatch.files import ReadOptions
    from coilwatch.models.bundle import Manifest
    from coilwatch.models.diagnosis import Diagnosis
    from coilwatch.signals.sources import Kind


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A bundle, or a folder that holds gaf/, convnext/ or both. Default: the shipped models.",
)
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
    help="Also write the evidence, with spectra and waveforms, as one page.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each recording.")
@read_options
def command(
    files: tuple[str, ...],
    model: Path | None,
    baseline_path: Path | None,
    report: Path | None,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Give each model's verdict on each recording.

    The shipped models have seen only simulated transformers, and call real signals unknown.
    """
    from tqdm import tqdm

    from coilwatch.baseline.recordings import compare
    from coilwatch.files import open_recording
    from coilwatch.models.bundle import common_line_hz, find_bundles
    from coilwatch.models.classifier import Classifier
    from coilwatch.models.diagnosis import diagnose
    from coilwatch_console.pages.report import check_report, study, write_report

    if report:
        check_report(report, len(files))
    classifiers = [Classifier(folder) for folder in find_bundles(model).values()]
    options = options.with_fallbacks(
        [kind for classifier in classifiers for kind in classifier.kinds],
        common_line_hz(classifier.manifest for classifier in classifiers),
    )
    baseline = read_baseline(baseline_path) if baseline_path else None
    if baseline:
        options = options.with_fallbacks(baseline.watch.memories, baseline.line_hz)
    cases = []
    for file in files:
        recording = open_recording(Path(file), options)
        capture = recording.capture()
        assessment = compare(recording, baseline) if baseline else None
        windows = recording.windows(capture)
        shown = tqdm(windows, total=capture.windows, unit="window", leave=False, disable=None)
        diagnoses = diagnose(shown, classifiers)
        if report:
            cases.append(study(recording, classifiers, diagnoses, assessment))
        if as_json:
            verdicts = [asdict(diagnosis) for diagnosis in diagnoses]
            line = {"file": file, "windows": capture.windows, "verdicts": verdicts}
            click.echo(json.dumps(line | (_as_fields(assessment) if assessment else {})))
        else:
            click.echo(f"{file}: {capture.windows} window(s)")
            channels = {source.kind: len(source.channels) for source in capture.sources}
            for diagnosis, classifier in zip(diagnoses, classifiers, strict=True):
                caveat = _caveat(diagnosis, classifier.manifest, channels, diagnoses)
                click.echo(_describe(diagnosis) + caveat)
            if assessment:
                click.echo(_describe_change(assessment))
    if report:
        write_report(cases, report, shipped=model is None)
        click.echo(f"Wrote {report}", err=True)


def _describe(diagnosis: Diagnosis) -> str:
    confidence = f"{diagnosis.confidence:.1%}" if diagnosis.confidence else ""
    line = f"  {diagnosis.model:<9} {diagnosis.label:<18} {confidence:>6}"
    if len(diagnosis.windows) > 1:
        line += f"  ({', '.join(f'{n} {label}' for label, n in diagnosis.windows.items())})"
    return line.rstrip()


def _caveat(
    diagnosis: Diagnosis, model: Manifest, channels: dict[Kind, int], said: list[Diagnosis]
) -> str:
    takes = {kind: model.inputs[kind].channels for kind in model.kinds}
    if diagnosis.label == NOT_APPLICABLE:
        has, wants = (", ".join(f"{n} of {k}" for k, n in c.items()) for c in (channels, takes))
        advice = "; choose with --signal KIND=1" if takes.keys() & channels.keys() else ""
        return f"\n    the channels are {has}, and it takes {wants}{advice}"
    fitting = {kind for kind, count in takes.items() if channels.get(kind) == count}
    blind = [fault for b in model.blends if set(b.kinds) == fitting for fault in b.blind]
    faults = (other.label for other in said if is_fault(other.label))
    unseen = [fault for fault in faults if fault in blind or fault not in model.labels]
    return f"  (it cannot see {unseen[0]})" if unseen and diagnosis.label == NORMAL else ""


def _as_fields(assessment: Assessment) -> dict[str, object]:
    """A recording that could not be judged is neither anomalous nor healthy, so both are null."""
    return {
        "anomalous": assessment.score >= 1 if assessment.is_decided else None,
        "score": assessment.score if assessment.is_decided else None,
        "baseline": {
            "label": assessment.label,
            "causes": assessment.causes,
            "departures": [asdict(departure) for departure in assessment.departures],
        },
    }


def _describe_change(assessment: Assessment) -> str:
    lines = [f"  {'baseline':<9} {assessment.label}"]
    if assessment.is_decided:
        lines[0] = f"{lines[0]:<30} score {assessment.score:.2f} (abnormal from 1)"
    if assessment.causes:
        lines.append(f"    likely causes: {', '.join(assessment.causes)}")
        lines += [
            f"    {one.indicator}: {one.value:.3g} {one.unit}, "
            f"expected {one.expected:.3g} ({one.deviations:+.1f} standard deviations)"
            for one in assessment.departures
            if abs(one.deviations) >= 3
        ]
    return "\n".join(lines)
