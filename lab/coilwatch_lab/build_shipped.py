"""Rebuilds the bundles that ship with Coilwatch: `python -m coilwatch_lab.build_shipped`."""

import os
from pathlib import Path

import click

from coilwatch.models.bundle import SHIPPED
from coilwatch_lab import pretraining
from coilwatch_lab.presets import Settings
from coilwatch_lab.training.pipeline import train_once

MODELS = (
    Settings("convnext", "relative", steps=3_600, batch=1_024, normal_odds=3.0),
    Settings("gaf", "relative", steps=6_000, batch=768, head="logistic", normal_odds=3.0),
)
DATA = f"simulator, units {pretraining.UNITS.start} to {pretraining.UNITS.stop - 1}"


@click.command()
@click.option("--out", type=click.Path(path_type=Path), default=SHIPPED)
def main(out: Path) -> None:
    """Train both relative models on simulated units. Run it again to resume."""
    examples = pretraining.examples(pretraining.UNITS, os.cpu_count() or 1)
    for settings in MODELS:
        train_once(examples, settings, out / settings.architecture, DATA)


if __name__ == "__main__":
    main()
