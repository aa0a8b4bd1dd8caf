"""`python -m benchmarks.baseline PART...`: the tables of docs/baselines.md."""

import time
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks.baseline import events, faults, fleet, interference, newcomers, outliers, real
from coilwatch.errors import BadInputError
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier

_REAL_PARTS = ("real", "interference")
_FIRST_TEST_SEED = 7_300_008
"""The tolerances were tuned on the units of seeds 0 to 47, and the models trained on others."""


@click.command(context_settings={"show_default": True})
@click.argument(
    "parts",
    nargs=-1,
    required=True,
    type=click.Choice(["fleet", "events", "faults", "newcomers", "outliers", *_REAL_PARTS]),
)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The real recordings, for the parts real and interference.",
)
@click.option("--units", type=click.IntRange(1), default=32, help="Each runs for a year.")
@click.option("--first-seed", type=click.IntRange(0), default=_FIRST_TEST_SEED)
@click.option("--model", type=click.Path(path_type=Path), help="Default: the shipped models.")
@click.option("--cache", type=click.Path(path_type=Path), default="runs/baseline")
def main(
    parts: tuple[str, ...],
    data: Path | None,
    units: int,
    first_seed: int,
    model: Path | None,
    cache: Path,
) -> None:
    """Measure false alarms and detection, through the alerting service's own decisions.

    The cache takes about 160 MB a unit. Run it again to resume. After changing the simulator, the
    units' lives or the indicators, delete the cache.
    """
    if data is None and set(parts) & set(_REAL_PARTS):
        raise click.UsageError("the parts real and interference need --data")
    recordings = data or Path()
    try:
        classifiers = [Classifier(folder) for folder in find_bundles(model).values()]
        bench = fleet.Bench(cache, range(first_seed, first_seed + units), classifiers)
        reports: dict[str, Callable[[], list[str]]] = {
            "real": lambda: real.report(recordings),
            "fleet": lambda: fleet.report(bench),
            "events": lambda: events.report(bench),
            "faults": lambda: faults.report(bench),
            "interference": lambda: interference.report(bench, recordings),
            "newcomers": lambda: newcomers.report(bench),
            "outliers": lambda: outliers.report(first_seed),
        }
        click.echo("Models: " + ", ".join(f"{c.architecture} {c.version}" for c in classifiers))
        for part in parts:
            began_s = time.process_time()
            lines = reports[part]()
            click.echo(
                "\n".join(["", *lines, f"{part}: {time.process_time() - began_s:.0f} CPU s"])
            )
    except BadInputError as error:
        raise click.UsageError(str(error)) from error


if __name__ == "__main__":
    main()
