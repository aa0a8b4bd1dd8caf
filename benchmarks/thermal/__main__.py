"""`python -m benchmarks.thermal PART`: the figures of docs/thermal.md and docs/history.md."""

from pathlib import Path

import click

from benchmarks.thermal.real import added_fault_lines, error_lines, read_unit
from benchmarks.thermal.robustness import robustness_lines
from benchmarks.thermal.simulated import simulated_lines
from benchmarks.thermal.speed import speed_lines


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("recordings", type=click.Path(exists=True, path_type=Path))
def real(recordings: Path) -> None:
    readings = read_unit(recordings, "T06")
    click.echo("\n".join([*error_lines(readings), "", *added_fault_lines(readings)]))


@main.command()
@click.argument("recordings", type=click.Path(exists=True, path_type=Path))
def robustness(recordings: Path) -> None:
    click.echo("\n".join(robustness_lines(*(read_unit(recordings, u) for u in ("T01", "T06")))))


@main.command()
@click.option("--first-seed", default=100, help="Plants 0 to 19 were in view while designing.")
@click.option("--plants", default=30)
def simulated(first_seed: int, plants: int) -> None:
    click.echo("\n".join(simulated_lines(range(first_seed, first_seed + plants))))


@main.command()
@click.option("--days", default=731, help="Of the longer log.")
def speed(days: int) -> None:
    click.echo("\n".join(speed_lines(days)))


if __name__ == "__main__":
    main()
