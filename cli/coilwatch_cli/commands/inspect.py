"""`coilwatch inspect`: what a recording holds."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch_cli.options import read_options
from coilwatch_cli.terminal import say

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions
    from coilwatch.files.summary import Summary


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@read_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(file: Path, options: "ReadOptions", as_json: bool) -> None:
    """Show a recording's rate, length and channels.

    FILE is a sound file, COMTRADE, TDMS, UFF58, NumPy, MAT, HDF5, Parquet, a workbook or delimited
    text, in gzip or zip or not; or a folder with a file for each kind of signal. Below the channels
    is what was guessed.
    """
    from coilwatch.files.summary import summarise

    summary = summarise(file, options)
    for line in [json.dumps(asdict(summary))] if as_json else _describe(summary):
        say(line)


def _describe(summary: "Summary") -> list[str]:
    grid = f", {summary.line_hz:g} Hz grid" if summary.line_hz else ""
    rows = [("#", "channel", "kind", "unit", "RMS", "rate (Hz)", "samples", "seconds", "missing")]
    rows += [
        (
            str(channel.number),
            channel.name,
            channel.kind or "-",
            channel.unit or "-",
            "-" if channel.rms is None else f"{channel.rms:.6g}",
            f"{channel.rate_hz:.10g}" if channel.rate_hz else "-",
            str(channel.samples),
            f"{channel.samples / channel.rate_hz:.6g}" if channel.rate_hz else "-",
            str(channel.missing),
        )
        for channel in summary.channels
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    start = f", from {summary.start}" if summary.start else ""
    notes = summary.guessed | {"left_out": ", ".join(summary.left_out)}
    noted = [f"{key.replace('_', ' ')}: {value}" for key, value in notes.items() if value]
    return [f"{summary.file}: {summary.format}{grid}{start}", *lines, *noted]
