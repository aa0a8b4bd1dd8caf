"""`coilwatch generate`: new windows by diffusion, and a report that sets them beside real ones."""

from __future__ import annotations

import json
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import click

from coilwatch_cli.options import read_options
from coilwatch_lab.diffusion.designs import DESIGNS, MAX_PER_CLASS, choose_design

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions
    from coilwatch_lab.diffusion.preview import Comparison


@click.command()
@click.argument("manifest", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="For report.html, generated.npz and the generators.",
)
@click.option(
    "--per-class",
    type=click.IntRange(1, MAX_PER_CLASS),
    default=64,
    show_default=True,
    help="Windows to generate for each class.",
)
@click.option(
    "--windows-per-class",
    type=click.IntRange(min=1),
    metavar="N",
    help="Learn from at most this many real windows of each class.",
)
@click.option(
    "--preset",
    type=click.Choice(list(DESIGNS)),
    default="default",
    help="`paper` is the paper's generator, which takes hours without a GPU.",
)
@click.option(
    "--steps",
    type=click.IntRange(1, 10**7),
    metavar="N",
    help="Batches of your windows that each generator trains on. Default: the preset's; none for "
    "the pre-trained generator of hum.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@read_options
def command(
    manifest: Path,
    out: Path,
    per_class: int,
    windows_per_class: int | None,
    preset: str,
    steps: int | None,
    seed: int,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Generate windows like those in MANIFEST, and report how like they are.

    This shows what `train --augment diffusion` would add, before it varies them. Run the same
    command again to resume after an interruption.
    """
    from coilwatch.files.outputs import check_output, is_report
    from coilwatch_lab.examples import cap_classes, input_files, load_examples

    inputs, report = input_files(manifest), out / "report.html"
    check_output(report, is_report, inputs)
    examples = load_examples(manifest, options)
    if windows_per_class:
        examples = cap_classes(examples, windows_per_class, seed)

    from coilwatch_lab.diffusion.preview import WINDOWS, holds_generated_windows, preview
    from coilwatch_lab.report.generation import write_generation_report

    check_output(out / WINDOWS, holds_generated_windows, inputs)
    design = choose_design(preset, steps)
    comparisons = preview(examples, per_class, design, seed, out)
    simulated = any(example.simulated for example in examples)
    write_generation_report(comparisons, design, report, manifest.name, simulated)
    rows = [_record(comparison) for comparison in comparisons]
    if as_json:
        paths = {"windows": str(out / WINDOWS), "report": str(report)}
        click.echo(json.dumps({**paths, "simulated": simulated, "classes": rows}))
        return
    width = max(len("class"), *(len(row["label"]) for row in rows))
    click.echo(f"{'class':{width}}  source        RMS  spectrum error  nearest  copies")
    for row in rows:
        click.echo(
            f"{row['label']:{width}}  {row['kind']:10} {row['rms']:6.2f} "
            f"{row['spectrum_error_db']:12.1f} dB {row['nearest']:8.2f} {row['copies']:7.0%}"
        )
    click.echo(f"Wrote {out / WINDOWS} and {report}")


def _record(comparison: Comparison) -> dict[str, Any]:
    fidelity = comparison.fidelity
    return {
        "label": comparison.label,
        "kind": comparison.kind,
        **vars(fidelity),
        "nearest": median(fidelity.nearest.tolist()),
        "real_nearest": median(fidelity.real_nearest.tolist()) if fidelity.real > 1 else None,
        "copies": fidelity.copies,
    }
