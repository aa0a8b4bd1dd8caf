"""`coilwatch evaluate`: a model's scores on labelled recordings."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.options import read_options

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions


@click.command()
@click.argument("manifest", type=click.Path(path_type=Path))
@click.option(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A bundle, or a folder that holds gaf/, convnext/ or both. Default: the shipped models.",
)
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.html",
    help="Write the scores and charts as one page; for two models, FILE-gaf and FILE-convnext.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each model.")
@read_options
def command(
    manifest: Path, model: Path | None, report: Path | None, as_json: bool, options: ReadOptions
) -> None:
    """Score a model on the recordings in MANIFEST, a CSV of path,label,group.

    The scores mean something only for groups that the model was not trained on.
    """
    from coilwatch.models.bundle import common_line_hz, find_bundles
    from coilwatch.models.classifier import Classifier
    from coilwatch_lab import summary
    from coilwatch_lab.evaluation import NothingToJudgeError, evaluate
    from coilwatch_lab.examples import stream_examples

    if report:
        from coilwatch_lab.report import write_report

    classifiers = [Classifier(folder) for folder in find_bundles(model).values()]
    options = options.with_fallbacks(
        [kind for classifier in classifiers for kind in classifier.kinds],
        common_line_hz(classifier.manifest for classifier in classifiers),
    )
    refusals = []
    for classifier in classifiers:
        try:
            scores = evaluate(classifier, stream_examples(manifest, options))
        except NothingToJudgeError as error:
            refusals.append(f"{manifest}: {error}")
            continue
        if as_json:
            named = {"model": classifier.architecture, "version": classifier.version}
            click.echo(json.dumps(named | summary.as_record(scores)))
        else:
            click.echo(f"{classifier.architecture} {classifier.version}\n{summary.as_text(scores)}")
        if report:
            ending = f"-{classifier.architecture}" if classifiers[1:] else ""
            path = report.with_stem(report.stem + ending)
            write_report(scores, path, manifest.name, scores.simulated)
            click.echo(f"Wrote {path}", err=True)
    if len(refusals) == len(classifiers):
        raise BadInputError(refusals[-1])
    for refusal in refusals:
        click.echo(f"coilwatch: {refusal}", err=True)
