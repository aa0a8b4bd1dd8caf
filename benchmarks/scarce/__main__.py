"""`python -m benchmarks.scarce DATA`: the tables of docs/scarce-data.md."""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.scarce.tasks import TASKS
from benchmarks.scarce.trials import METHODS, run_trial
from coilwatch.errors import BadInputError

_FOR_ANY = ("varied", "diffusion", "waveforms")
_FOR_HUM = (*_FOR_ANY, "untrained")
_METHODS_BY_TASK = {
    "fleet": (*_FOR_HUM, "grafted"),
    "real_hum": (*_FOR_HUM, "grafted"),
    "bearings_in_rain": _FOR_HUM,
}
_COLUMNS = "Task", "Method", "Accuracy", "Over classic", "Network", "Indicators", "Unknown", "CPU s"


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--task", "tasks", type=click.Choice(list(TASKS)), multiple=True, default=list(TASKS))
@click.option("--method", "methods", type=click.Choice(list(METHODS)), multiple=True)
@click.option("--part", type=click.Choice(["validation", "test"]), default="test")
@click.option("--seeds", type=click.IntRange(min=1), default=5, show_default=True)
@click.option("--cache", type=click.Path(path_type=Path), default="runs/scarce", show_default=True)
def main(
    data: Path, tasks: Sequence[str], methods: Sequence[str], part: str, seeds: int, cache: Path
) -> None:
    """Measure each kind of augmentation on the sets in DATA, and on simulated transformers.

    Run it again to resume. A score is reused only while the code that made it is unchanged.
    """
    _row(*_COLUMNS)
    _row(*["---"] * len(_COLUMNS))
    for name in tasks:
        try:
            drawn = [TASKS[name](data, part, seed) for seed in range(seeds)]
        except BadInputError as error:
            raise click.UsageError(str(error)) from error
        accuracies = {}
        for method in dict.fromkeys(
            ("classic", *(methods or _METHODS_BY_TASK.get(name, _FOR_ANY)))
        ):
            scores = [run_trial(task, method, seed, cache) for seed, task in enumerate(drawn)]
            accuracies[method] = np.array([one.accuracy for one in scores])
            _row(
                name,
                method,
                _spread(accuracies[method].tolist()),
                _spread((accuracies[method] - accuracies["classic"]).tolist()),
                _spread([one.by_network for one in scores]),
                _spread([one.by_indicators for one in scores]),
                _spread([one.unknown_share for one in scores]),
                f"{np.mean([one.cpu_s for one in scores]):.0f}",
            )


def _spread(shares: Sequence[float]) -> str:
    """In percent: the mean, and the standard deviation of several runs."""
    deviation = f" ± {100 * np.std(shares, ddof=1):.1f}" if shares[1:] else ""
    return f"{100 * np.mean(shares):.1f}{deviation}"


def _row(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
