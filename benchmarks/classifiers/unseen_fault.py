"""`python -m benchmarks.classifiers.unseen_fault DATA`: verdicts on a fault never learnt."""

from pathlib import Path

import click
import numpy as np

from benchmarks.peers import sets
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import ARCHITECTURES, NORMAL, UNKNOWN
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.presets import Settings
from coilwatch_lab.training.pipeline import train_once

_SETS_WITH_NORMAL = ("discharge-ultrasound", "interturn-current")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--arch", type=click.Choice(ARCHITECTURES), default="convnext", show_default=True)
@click.option("--steps", type=click.IntRange(min=1), help="Default: the preset's.")
@click.option("--cache", type=click.Path(path_type=Path), default="runs", show_default=True)
def main(data: Path, arch: str, steps: int | None, cache: Path) -> None:
    """Train without each fault in turn, and judge all its windows. Run it again to resume."""
    click.echo(
        f"| Set | Left out | Windows | `normal` | `unknown` | Another fault |\n{'|---' * 6}|"
    )
    for name in _SETS_WITH_NORMAL:
        examples = sets.load(data, name)
        for fault in sorted({example.label for example in examples} - {NORMAL}):
            out = cache / name / f"{arch}-without-{fault}"
            others = [example for example in examples if example.label != fault]
            train_once(others, Settings(arch, steps=steps), out)
            unseen = (example for example in examples if example.label == fault)
            verdicts = evaluate(Classifier(out), unseen).verdicts
            kinds = verdicts == NORMAL, verdicts == UNKNOWN, ~np.isin(verdicts, [NORMAL, UNKNOWN])
            shares = " | ".join(f"{np.mean(kind):.0%}" for kind in kinds)
            click.echo(f"| {name} | {fault} | {len(verdicts)} | {shares} |")


if __name__ == "__main__":
    main()
