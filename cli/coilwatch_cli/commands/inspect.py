"""`coilwatch inspect`: what a recording holds."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch_cli.options import read_options

if TYPE_CHECKING:
    from coilwatch.files import ReadOptions
    from coilwatch.files.summary import Summary


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@read_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(file: Path, options: "ReadOptions", as_json: bool) -> None:
    """Show a recording's rate, length and channels.

    FILE is WAV, COMTRADE, TDMS, UFF58, NumPy or delimited text, or a folder with a file for each
    kind of signal.
    """
    from coilwatch.files.summary import summarise

    summary = summarise(file, options)
    click.echo(json.dumps(asdict(summary)) if as_json else _describe(summary))


def _describe(summary: "Summary") -> str:
    grid = f", {summary.line_hz:g} Hz grid" if summary.line_hz else ""
    rows = [("#", "channel", "kind", "unit", "RMS", "rate (Hz)", "samples", "seconds", "missing")]
    rows += [
        (
            str(channel.number),
            _printable(channel.name),
            channel.kind or "-",
            _printable(channel.unit) or "-",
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
    return "\n".join([f"{_printable(summary.file)}: {summary.format}{grid}", *lines])


def _printable(text: str) -> str:
    """Keep a name from a file from steering the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
