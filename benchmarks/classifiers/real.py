"""`python -m benchmarks.classifiers.real DATA`: each part of a model, on the real sets."""

from pathlib import Path

import click
import numpy as np

from benchmarks.peers import sets
from coilwatch.schema.verdicts import ARCHITECTURES
from coilwatch_lab.crossvalidation import cross_validate
from coilwatch_lab.presets import Settings


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--arch", type=click.Choice(ARCHITECTURES), multiple=True, default=ARCHITECTURES)
@click.option("--set", "names", type=click.Choice(list(sets.SETS)), multiple=True)
@click.option("--preset", type=click.Choice(["default", "paper"]), default="default")
@click.option("--steps", type=click.IntRange(min=1), help="Default: the preset's.")
@click.option("--cache", type=click.Path(path_type=Path), default="runs", show_default=True)
def main(
    data: Path,
    arch: tuple[str, ...],
    names: tuple[str, ...],
    preset: str,
    steps: int | None,
    cache: Path,
) -> None:
    """Leave out one group at a time. Run it again to resume."""
    columns = "Accuracy | Network | Indicators | `unknown` | Wrong fault | Calibration error"
    click.echo(f"| Model | Set | Steps | {columns} |\n{'|---' * 9}|")
    for architecture in arch:
        for name in names or sets.SETS:
            examples = sets.started_anywhere(data, name, seed=0)
            model = f"{architecture}-{preset}{f'-{steps}' if steps else ''}"
            folder = cache / "seed-0" / name / model
            settings = Settings(architecture, preset, steps=steps)
            scores = cross_validate(examples, settings, folder, sets.count_groups(examples))
            parts = scores.likeliest, scores.by_network, scores.by_indicators
            cells = [
                f"{architecture} {preset} | {name} | {scores.models[0].provenance.curve[-1].step}",
                *(f"{np.mean(named == scores.truth):.3f}" for named in parts),
                f"{scores.unknown_share:.1%} | {scores.wrong_fault_share:.1%}",
                f"{scores.calibration_error:.3f}",
            ]
            click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
