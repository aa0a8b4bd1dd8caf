"""python -m benchmarks.console pages|restart. Each exits with 1 if it misses its target."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.console.fleet import simulate
from benchmarks.console.pages import measure_pages
from benchmarks.console.restart import measure_restart


@click.group()
def main() -> None:
    """Measure the console with a large simulated fleet."""


@main.command()
@click.option("--assets", default=10_000, show_default=True)
@click.option("--days", default=400, show_default=True, help="Of the one asset that is drawn.")
def pages(assets: int, days: int) -> None:
    """Each page's size and CPU time, with every asset in alarm."""
    sys.exit(not asyncio.run(measure_pages(asyncio.run(simulate()), assets, days)))


@main.command()
@click.option("--assets", default=1_000, show_default=True)
@click.option("--days", default=400, show_default=True)
def restart(assets: int, days: int) -> None:
    """The time until a restarted console is whole. It needs Kafka, and 10 GB in TMPDIR."""
    with TemporaryDirectory(prefix="console-restart-") as folder:
        sys.exit(not measure_restart(asyncio.run(simulate()), assets, days, Path(folder)))


if __name__ == "__main__":
    main()
