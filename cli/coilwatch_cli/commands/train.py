"""`coilwatch train`: labelled recordings to a model bundle."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coilwatch.errors import BadInputError
from coilwatch.schema.verdicts import NORMAL, UNKNOWN
from coilwatch_cli.options import read_options

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions
    from coilwatch.models.bundle import Manifest


@click.command()
@click.argument("manifest", type=click.Path(path_type=Path))
@click.option("--arch", "architecture", type=click.Choice(["gaf", "convnext"]), required=True)
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="The bundle."
)
@click.option(
    "--name",
    default="",
    metavar="NAME",
    help="What verdicts and services call the model. Default: its architecture.",
)
@click.option(
    "--preset",
    type=click.Choice(["default", "relative", "paper"]),
    help="`relative` judges a window against its unit's healthy reference, as the shipped models "
    "do. `paper` is the paper as written: much larger and slower.",
)
@click.option(
    "--from-shipped",
    is_flag=True,
    help="Start from the shipped model, and keep its classes. The preset is then `relative`.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N")
@click.option(
    "--steps",
    type=click.IntRange(1, 10**7),
    metavar="N",
    help="Batches to train on. Default: the preset's.",
)
@click.option(
    "--augment",
    type=click.Choice(["none", "noise", "classic", "varied", "diffusion"]),
    help="`classic` is shift, gain and noise. `varied` also changes spectrum, background and "
    "strength. Default: classic; varied for convnext if a class has 4 windows or fewer; none for "
    "the paper preset.",
)
@click.option(
    "--generator-steps",
    type=click.IntRange(1, 10**7),
    metavar="N",
    help="Batches of your windows that each generator of --augment diffusion trains on. "
    "Default: the preset's; none for the pre-trained generator of hum.",
)
@click.option(
    "--windows-per-class",
    type=click.IntRange(min=2),
    metavar="N",
    help="Train on at most this many real windows of each class.",
)
@click.option(
    "--head",
    type=click.Choice(["logistic", "svm", "mlp", "knn", "forest"]),
    help="The GAF head to serve. Default: the best in a grouped grid search.",
)
@click.option(
    "--cross-validate",
    is_flag=True,
    help="Also score the recipe on groups left out, by training up to five more models.",
)
@click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.html",
    help="Cross-validate, and write the scores and charts as one page.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@read_options
def command(
    manifest: Path,
    out: Path,
    cross_validate: bool,
    report: Path | None,
    as_json: bool,
    options: ReadOptions,
    **choices: Any,
) -> None:
    """Train a classifier on the recordings in MANIFEST, a CSV of path,label,group.

    Run the same command again to resume after an interruption.
    """
    from coilwatch.files.outputs import check_output, is_report, starts_with
    from coilwatch.models.bundle import MANIFEST, check_model_name
    from coilwatch_lab.examples import input_files, load_examples
    from coilwatch_lab.presets import Settings

    preset = choices.pop("preset") or ("relative" if choices["from_shipped"] else "default")
    settings = Settings(preset=preset, **choices)
    if settings.head and settings.architecture != "gaf":
        raise BadInputError("--head chooses among the heads of --arch gaf; leave it out")
    if settings.generator_steps and settings.augment != "diffusion":
        raise BadInputError(
            "--generator-steps is for --augment diffusion; add that, or leave it out"
        )
    if settings.name:
        check_model_name(settings.name)
    inputs = input_files(manifest)
    check_output(out / MANIFEST, starts_with(b'{\n "format"'), inputs)
    if report:
        check_output(report, is_report, inputs)
    examples = load_examples(manifest, options)
    if preset != "relative" and all(example.label != NORMAL for example in examples):
        click.echo(
            f"coilwatch: {manifest} has no label `normal`, so every class counts as a fault. The "
            "model can judge files, but no service will serve it.",
            err=True,
        )

    from coilwatch_lab import crossvalidation, summary
    from coilwatch_lab.training.pipeline import train, train_once

    cross_validate = cross_validate or report is not None
    if cross_validate:
        crossvalidation.group_splits(examples)  # refuses a single group before any training
    model = (train_once if cross_validate else train)(examples, settings, out, manifest.name)
    result: dict[str, Any] = {
        "model": model.name,
        "version": model.version,
        "out": str(out),
        "labels": model.labels,
        **model.provenance.model_dump(exclude={"curve"}),
    }
    lines = _describe(model, out)
    if cross_validate:
        scores = crossvalidation.cross_validate(examples, settings, out / "folds")
        result["cross_validation"] = summary.as_record(scores)
        lines += ["", f"Cross-validation over {len(scores.models)} folds", summary.as_text(scores)]
        if report:
            from coilwatch_lab.report import write_report

            write_report(scores, report, manifest.name, scores.simulated)
            click.echo(f"Wrote {report}", err=True)
    click.echo(json.dumps(result) if as_json else "\n".join(lines))


def _describe(model: Manifest, out: Path) -> list[str]:
    made = model.provenance
    lines = [
        f"Wrote {model.name} {model.version} to {out}",
        f"  classes     {', '.join(label for label in model.labels if label != UNKNOWN)}",
        f"  sources     {', '.join(model.kinds)}",
        f"  windows     {sum(made.windows.values())} given, {made.generated_windows} generated",
        f"  validation  {made.validation_accuracy:.1%}, on the windows that calibrated it",
    ]
    if check := made.quantising:
        outcome = "served" if check.served else "not served"
        lines.append(
            f"  int8        {check.int8_accuracy:.1%} against {check.accuracy:.1%}, with "
            f"{check.int8_unknown_share:.1%} unknown against {check.unknown_share:.1%}: {outcome}"
        )
    for head in made.heads:
        served = ", served" if head.served else ""
        lines.append(f"  head        {head.kind} {head.head} {head.accuracy:.1%}{served}")
    for blend in model.blends:
        if blend.blind:
            kinds, faults = " and ".join(blend.kinds), ", ".join(blend.blind)
            lines.append(f"  blind       from {kinds} alone, these look normal: {faults}")
    return lines
