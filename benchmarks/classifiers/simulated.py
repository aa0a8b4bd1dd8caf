"""`python -m benchmarks.classifiers.simulated`: scores on simulated units that no model saw."""

from pathlib import Path

import click
import numpy as np

from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import UNKNOWN, is_fault
from coilwatch_lab.build_shipped import for_gaf, simulated_examples
from coilwatch_lab.evaluation import evaluate
from coilwatch_lab.presets import Settings
from coilwatch_lab.simulator.state import CONVNEXT_LABELS
from coilwatch_lab.training.pipeline import train_once

_FIRST_TRAINING_UNIT = 2_000_000
_TEST_UNITS = range(3_000_000, 3_001_000)
_SHIPPED_TEST_UNITS = _TEST_UNITS[:300]
_SEVERITIES = {"full": (1.0, 1.0), "graded": (0.4, 1.0)}


@click.group()
def main() -> None:
    """Every figure here is simulated, and says nothing of accuracy on a real transformer."""


@main.command()
@click.option("--severity", type=click.Choice(list(_SEVERITIES)), default="full")
@click.option("--units", type=click.IntRange(10, 10_000), default=4_000, show_default=True)
@click.option("--steps", type=click.IntRange(min=1), help="Default: the preset's.")
@click.option("--cache", type=click.Path(path_type=Path), default="runs", show_default=True)
def five(severity: str, units: int, steps: int | None, cache: Path) -> None:
    """Train the default ConvNeXt-1D on the paper's five classes. `full` is the paper's faults."""
    training, test = (
        simulated_examples(seeds, CONVNEXT_LABELS, _SEVERITIES[severity])
        for seeds in (range(_FIRST_TRAINING_UNIT, _FIRST_TRAINING_UNIT + units), _TEST_UNITS)
    )
    out = cache / "simulated" / f"{severity}-{units}-{steps or 'default'}"
    train_once(training, Settings("convnext", steps=steps), out, "simulator")
    scores = evaluate(Classifier(out), test)
    click.echo(f"{scores.windows} simulated windows, {scores.unknown_share:.1%} unknown")
    parts = {
        "together": scores.likeliest,
        "network": scores.by_network,
        "indicators": scores.by_indicators,
        **{
            f"{kind} alone": named for kind, named in zip(scores.kinds, scores.alone.T, strict=True)
        },
    }
    for part, named in parts.items():
        click.echo(f"  {part:<18} {np.mean(named == scores.truth):.2%}")
    for score in scores.classes:
        click.echo(f"  {score.label:<18} recall {score.recall:.3f}")


@main.command()
@click.option("--severity", type=click.Choice(list(_SEVERITIES)), default="graded")
@click.option("--model", type=click.Path(path_type=Path), help="Default: the shipped models.")
def shipped(severity: str, model: Path | None) -> None:
    """Judge every condition by every set of sources."""
    examples = simulated_examples(_SHIPPED_TEST_UNITS, severities=_SEVERITIES[severity])
    click.echo(f"| Model | Sources | Right | `unknown` | Wrong fault | Blind to |\n{'|---' * 6}|")
    for architecture, folder in find_bundles(model).items():
        classifier = Classifier(folder)
        cases = for_gaf(examples) if architecture == "gaf" else examples
        truth = np.array([case.label for case in cases])
        for blend in classifier.manifest.blends:
            findings = classifier.examine([case.window for case in cases], blend.kinds)
            verdicts = np.array([finding.prediction.label for finding in findings])
            wrong = (verdicts != truth) & [is_fault(verdict) for verdict in verdicts]
            shares = (np.mean(rows) for rows in (verdicts == truth, verdicts == UNKNOWN, wrong))
            cells = architecture, ", ".join(blend.kinds), *(f"{share:.1%}" for share in shares)
            click.echo(f"| {' | '.join(cells)} | {', '.join(blend.blind)} |")


if __name__ == "__main__":
    main()
