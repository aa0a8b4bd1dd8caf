"""`coilwatch learn`: a baseline from recordings of one healthy asset."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch.errors import BadInputError
from coilwatch_cli.options import read_options

if TYPE_CHECKING:
    from coilwatch.baseline.recordings import BaselineFile
    from coilwatch.files import ReadOptions

_LARGEST_BASELINE = 2**21
"""Bytes. Sixteen channels of each kind make a fifth of this."""


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Where to write the baseline, as JSON. Only an earlier baseline is replaced.",
)
@click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
@read_options
def command(files: tuple[str, ...], out: Path, as_json: bool, options: ReadOptions) -> None:
    """Learn a baseline from recordings of one healthy asset, for `diagnose --baseline`.

    Recordings from several days and loads make the most sensitive one.
    """
    from tqdm import tqdm

    from coilwatch.baseline.recordings import learn
    from coilwatch.files import open_recording

    _check_replaceable(out)
    shown = tqdm(files, unit="recording", leave=False, disable=None)
    baseline = learn(open_recording(Path(file), options) for file in shown)
    _write(baseline, out)

    sources = {
        kind: {"channels": baseline.channels(kind), "windows": memory.observations}
        for kind, memory in baseline.watch.memories.items()
    }
    if as_json:
        report = {"baseline": str(out), "line_hz": baseline.line_hz, "sources": sources}
        click.echo(json.dumps(report))
        return
    click.echo(f"{out}: a baseline at {baseline.line_hz} Hz, from {len(files)} recording(s)")
    for kind, memory in baseline.watch.memories.items():
        channels = ", ".join(baseline.channels(kind))
        click.echo(f"  {kind:<11} {memory.observations} windows, channel(s) {channels}")


def read_baseline(path: Path) -> BaselineFile:
    from coilwatch.baseline.recordings import BaselineFile

    try:
        with path.open("rb") as file:
            return BaselineFile.from_bytes(file.read(_LARGEST_BASELINE))
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
    except BadInputError as error:
        raise BadInputError(f"{path} is {error}. Make one with `coilwatch learn`.") from error


def _check_replaceable(out: Path) -> None:
    """`learn --out *.wav` would otherwise write over the first recording."""
    with suppress(OSError):
        if not (out.is_file() and out.stat().st_size):
            return
        try:
            read_baseline(out)
        except BadInputError:
            raise BadInputError(f"{out} exists and is no baseline. Choose another --out.") from None


def _write(baseline: BaselineFile, out: Path) -> None:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(baseline.to_bytes())
    except OSError as error:
        raise BadInputError(
            f"{out} cannot be written: {error.strerror}. Choose another --out."
        ) from error
