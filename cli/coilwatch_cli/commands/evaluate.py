"""`coilwatch evaluate`: a model's scores on labelled recordings."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.options import model_option, read_options
from coilwatch_cli.refusals import Refusals

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions


@click.command()
@click.argument("manifest", type=click.Path(path_type=Path))
@model_option
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.html",
    help="Write the scores and charts as one page; for several models, FILE-NAME.html for each.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each model.")
@read_options
def command(
    manifest: Path, model: Path | None, report: Path | None, as_json: bool, options: ReadOptions
) -> None:
    """Score a model on the recordings in MANIFEST, a CSV of path,label,group.

    The scores mean something only for groups that the model was not trained on. A relative model
    takes each group's other `normal` recordings as the reference. A file that cannot be read is
    named and left out, and the exit status is 2.
    """
    from coilwatch.api.diagnosing import load_models, with_fallbacks

    classifiers = load_models(model)
    pages = _pages(report, [each.name for each in classifiers], manifest) if report else {}

    from coilwatch_lab import summary
    from coilwatch_lab.evaluation import NothingToJudgeError, evaluate
    from coilwatch_lab.examples import stream_examples
    from coilwatch_lab.references import HealthyGroups

    if report:
        from coilwatch_lab.report import write_report

    options = with_fallbacks(options, classifiers)
    refusals, misfits, healthy = Refusals(), [], None
    for classifier in classifiers:
        try:
            examples = stream_examples(manifest, options, refusals.note)
            if classifier.is_relative:
                healthy = healthy or HealthyGroups(
                    stream_examples(manifest, options, refusals.note)
                )
                examples = healthy.referenced(examples)
            scores = evaluate(classifier, examples)
        except NothingToJudgeError as error:
            misfits.append(f"{manifest}: {error}")
            continue
        if as_json:
            named = {"model": classifier.name, "version": classifier.version}
            click.echo(json.dumps(named | summary.as_record(scores)))
        else:
            click.echo(f"{classifier.name} {classifier.version}\n{summary.as_text(scores)}")
        if page := pages.get(classifier.name):
            write_report(scores, page, manifest.name, scores.simulated)
            click.echo(f"Wrote {page}", err=True)
    if len(misfits) == len(classifiers):
        raise BadInputError(misfits[-1])
    for misfit in misfits:
        click.echo(f"coilwatch: {misfit}", err=True)
    refusals.exit_if_any()


def _pages(report: Path, models: list[str], manifest: Path) -> dict[str, Path]:
    """Return where each model's report goes, once it is sure that nothing is lost there."""
    from coilwatch.files.outputs import check_output, is_report

    pages = {model: report.with_stem(f"{report.stem}-{model}") for model in models}
    pages = pages if len(models) > 1 else {models[0]: report}
    for page in (report, *pages.values()):
        check_output(page, is_report, [manifest])
    return pages
