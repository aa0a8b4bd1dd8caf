"""`coilwatch diagnose`: each model's verdict on recordings."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch_cli.options import read_options

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions
    from coilwatch.models.diagnosis import Diagnosis


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A bundle, or a folder that holds gaf/, convnext/ or both. Default: the shipped models.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each recording.")
@read_options
def command(
    files: tuple[str, ...], model: Path | None, as_json: bool, options: ReadOptions
) -> None:
    """Give each model's verdict on each recording.

    The shipped models have seen only simulated transformers, and call most real signals unknown.
    """
    from tqdm import tqdm

    from coilwatch.files import open_recording
    from coilwatch.models.bundle import common_line_hz, find_bundles
    from coilwatch.models.classifier import Classifier
    from coilwatch.models.diagnosis import diagnose

    classifiers = [Classifier(folder) for folder in find_bundles(model).values()]
    options = options.with_fallbacks(
        [kind for classifier in classifiers for kind in classifier.kinds],
        common_line_hz(classifier.manifest for classifier in classifiers),
    )
    for file in files:
        recording = open_recording(Path(file), options)
        capture = recording.capture()
        windows = recording.windows(capture)
        shown = tqdm(windows, total=capture.windows, unit="window", leave=False, disable=None)
        diagnoses = diagnose(shown, classifiers)
        if as_json:
            verdicts = [asdict(diagnosis) for diagnosis in diagnoses]
            click.echo(json.dumps({"file": file, "windows": capture.windows, "verdicts": verdicts}))
        else:
            click.echo(f"{file}: {capture.windows} window(s)")
            for diagnosis in diagnoses:
                click.echo(_describe(diagnosis))


def _describe(diagnosis: Diagnosis) -> str:
    confidence = f"{diagnosis.confidence:.1%}" if diagnosis.confidence else ""
    line = f"  {diagnosis.model:<9} {diagnosis.label:<18} {confidence:>6}"
    if len(diagnosis.windows) > 1:
        line += f"  ({', '.join(f'{n} {label}' for label, n in diagnosis.windows.items())})"
    return line.rstrip()
