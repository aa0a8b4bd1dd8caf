"""`python -m benchmarks.baseline PART...`: the tables of docs/baselines.md."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import click
from tqdm import tqdm

from benchmarks.baseline import interference, live, outliers, recorded, simulated
from benchmarks.baseline.detectors.ours import Ours
from benchmarks.baseline.detectors.outside import Outsider, Release
from benchmarks.baseline.detectors.peers import Peers
from benchmarks.baseline.tables import ResultTable, fault_tables, healthy_table
from benchmarks.baseline.trials import Bench, Detector
from coilwatch.errors import BadInputError
from coilwatch.models.bundle import find_bundles, read_bundle
from coilwatch_lab.simulator.wide.events import EVENTS, TUNING_EVENTS
from coilwatch_lab.simulator.wide.unit import FAMILIES, TUNING_FAMILY

_FIRST_TEST_SEED = 20_000
"""The baseline is developed on the seeds below it."""
_PARTS = (
    "wide",
    "rig",
    "hum",
    "sets",
    "folder",
    "interference",
    "outliers",
    "fleet",
    "dense",
    "slow",
)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, required=True, type=click.Choice(_PARTS))
@click.option("--data", type=_FOLDER, help="The real recordings and logs.")
@click.option("--folder", type=_FOLDER, help="Of past_*, healthy_* and changed_*: 50 Hz, in g.")
@click.option("--release", type=_FOLDER, help="A checkout of version 0.1.0, with its .venv.")
@click.option(
    "--pyod-python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Of an environment that has pyod.",
)
@click.option("--units", type=click.IntRange(1), default=30, help="Of each family.")
@click.option("--first-seed", type=click.IntRange(0), help="Default: 20000, or 0 with --develop.")
@click.option("--develop", is_flag=True, help="Use only the family, seeds and events for tuning.")
@click.option("--days", type=click.IntRange(1), default=365, help="Of each unit, in `fleet`.")
@click.option("--hours", type=click.IntRange(1), default=168, help="Of each unit, in `dense`.")
@click.option("--models", is_flag=True, help="Run the shipped classifiers too, in the live parts.")
@click.option("--cache", type=click.Path(path_type=Path), default="runs/baseline")
def main(
    parts: tuple[str, ...],
    data: Path | None,
    folder: Path | None,
    release: Path | None,
    pyod_python: Path | None,
    units: int,
    first_seed: int | None,
    develop: bool,
    days: int,
    hours: int,
    models: bool,
    cache: Path,
) -> None:
    """Measure the baseline's false alarms and misses, beside its peers.

    Run it again to resume. A result is reused only while the code that made it is unchanged.
    """
    first = (0 if develop else _FIRST_TEST_SEED) if first_seed is None else first_seed
    seeds = range(first, first + units)
    families, events = ((TUNING_FAMILY,), TUNING_EVENTS) if develop else (tuple(FAMILIES), EVENTS)
    versions = tuple(read_bundle(path).version for path in find_bundles(None).values() if models)
    lives = [live.Life(seed, family, versions) for seed in seeds for family in families]
    with ExitStack() as outsiders:

        def outsider(python: Path, script: str) -> Outsider:
            return outsiders.enter_context(closing(Outsider(python, script)))

        pyod = outsider(pyod_python, "in_pyod.py") if pyod_python else None
        detectors: list[Detector] = [Ours(), Peers(pyod)]
        if release:
            detectors.insert(1, Release(outsider(release / ".venv/bin/python", "in_release.py")))
        bench = Bench(detectors, cache)
        reports: dict[str, Callable[[], Iterable[ResultTable]]] = {
            "wide": lambda: _report_wide(bench, seeds, families, events),
            "rig": lambda: _report_rig(bench, seeds),
            "hum": lambda: recorded.report_hum(bench, _needed(data, "--data")),
            "sets": lambda: recorded.report_sets(bench, _needed(data, "--data")),
            "folder": lambda: recorded.report_folder(bench, _needed(folder, "--folder")),
            "interference": lambda: interference.report(bench, _needed(data, "--data"), seeds),
            "outliers": lambda: outliers.report(first),
            "fleet": lambda: live.report_healthy(
                lives, _needed(data, "--data"), 24 * days, False, cache
            ),
            "dense": lambda: live.report_healthy(
                lives, _needed(data, "--data"), hours, True, cache
            ),
            "slow": lambda: live.report_slow(lives, cache),
        }
        try:
            for part in parts:
                for table in reports[part]():
                    click.echo(f"{table}\n")
        except BadInputError as error:
            raise click.UsageError(str(error)) from error
    click.echo(f"{sum(os.times()[:4]):.0f} CPU seconds")


def _needed(path: Path | None, flag: str) -> Path:
    if path is None:
        raise BadInputError(f"this part needs {flag}")
    return path


def _report_wide(
    bench: Bench, seeds: range, families: tuple[str, ...], events: tuple[str, ...]
) -> Iterator[ResultTable]:
    for family in families:
        each = tqdm(seeds, family, unit="unit", disable=None)
        trials = [bench.score(simulated.wide_trial, seed, family, events) for seed in each]
        yield healthy_table(family, trials)
        yield from fault_tables(family, trials)


def _report_rig(bench: Bench, seeds: range) -> Iterator[ResultTable]:
    each = tqdm(seeds, "rig", unit="unit", disable=None)
    trials = [bench.score(simulated.rig_trial, seed) for seed in each]
    yield healthy_table("rig", trials)
    yield from fault_tables("rig", trials)


if __name__ == "__main__":
    main()
