"""`python -m benchmarks.scarce DATA`: the tables of docs/scarce-data.md."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.peers.sets import load
from benchmarks.scarce import grid, simulated
from benchmarks.scarce.fidelity import FidelityRow, fidelity
from coilwatch.errors import BadInputError

_GRIDS = {"table": grid.table_six, "designs": grid.designs}
_PARTS = (*_GRIDS, "fidelity", "simulated")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--part", "parts", type=click.Choice(_PARTS), multiple=True, default=_PARTS)
@click.option("--set", "names", type=click.Choice(grid.SETS), multiple=True, default=grid.SETS)
@click.option("--cache", type=click.Path(path_type=Path), default="runs/scarce", show_default=True)
def main(data: Path, parts: tuple[str, ...], names: tuple[str, ...], cache: Path) -> None:
    """Measure each kind of augmentation on the sets in DATA, and on simulated transformers.

    Run it again to resume. A result is reused only while the code that made it is unchanged.
    """
    try:
        sets = {name: load(data, name) for name in names if set(parts) != {"simulated"}}
    except BadInputError as error:
        raise click.UsageError(str(error)) from error
    for part in parts:
        if part == "simulated":
            _print_cells(part, simulated.procedure(cache))
            continue
        for name, examples in sets.items():
            if part == "fidelity":
                _print_fidelity(f"{part}: {name}", fidelity(examples, name, cache))
            else:
                _print_cells(f"{part}: {name}", _GRIDS[part](examples, cache))


def _print_cells(title: str, cells: Iterable[grid.Cell]) -> None:
    scores = "Validation", "Test", "Network alone", "Indicators alone", "Unknown"
    _heading(title, "Real a class", "Method", *scores, "CPU s a run")
    for cell in cells:
        tests = [outcome.test for outcome in cell.outcomes]
        _row(
            str(cell.size),
            f"{cell.method} {cell.noise_level or ''}".strip(),
            _spread([one.validation.accuracy for one in cell.outcomes if one.validation]),
            _spread([test.accuracy for test in tests]),
            _spread([test.by_network for test in tests]),
            _spread([test.by_indicators for test in tests]),
            _spread([test.unknown_share for test in tests]),
            f"{np.mean([outcome.cpu_s for outcome in cell.outcomes]):.0f}",
        )


def _print_fidelity(title: str, rows: Iterable[FidelityRow]) -> None:
    levels = "RMS at the edges", "RMS in the centre", "Spectrum error, dB", "Kurtosis"
    judges = "Recognised", "From another group (real)"
    _heading(title, "Real a class", "Method", *judges, *levels, "Nearest (real)", "Copies")
    for one in rows:
        _row(
            str(one.size),
            one.method,
            _spread([one.recognised]),
            f"{_spread([one.recognised_elsewhere])} ({_spread([one.real_elsewhere])})",
            *(f"{low:.2f}–{high:.2f}" for low, high in (one.rms_edges, one.rms_centre)),
            f"{one.spectrum_error_db:.1f}",
            f"{one.kurtosis:.2f}",
            f"{one.nearest:.2f} ({one.real_nearest:.2f})",
            _spread([one.copies]),
        )


def _spread(shares: Sequence[float]) -> str:
    """In percent: the mean, and the standard deviation of several runs."""
    if not shares:
        return "–"
    deviation = f" ± {100 * np.std(shares, ddof=1):.1f}" if shares[1:] else ""
    return f"{100 * np.mean(shares):.1f}{deviation}"


def _heading(title: str, *columns: str) -> None:
    click.echo(f"\n## {title}\n")
    _row(*columns)
    _row(*["---"] * len(columns))


def _row(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
