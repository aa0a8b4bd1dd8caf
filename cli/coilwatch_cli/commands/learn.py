"""`coilwatch learn`: a baseline from recordings of one healthy asset."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coilwatch_cli.options import read_options
from coilwatch_cli.refusals import Refusals
from coilwatch_cli.terminal import say

if TYPE_CHECKING:
    from collections.abc import Iterator

    from coilwatch.files import ReadOptions
    from coilwatch.signals.recording import Recording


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

    Recordings from several days and loads make the most sensitive one. A file that cannot be
    read is named and left out, and the exit status is 2.
    """
    from tqdm import tqdm

    from coilwatch.api import learn
    from coilwatch.files import open_recording

    refusals, learnt_from = Refusals(), []

    def readable() -> Iterator[Recording]:
        for file in tqdm(files, unit="recording", leave=False, disable=None):
            with refusals.noted():
                recording = open_recording(Path(file), options)
                recording.capture()  # refuses one that is shorter than a window
                learnt_from.append(file)
                yield recording
        if not learnt_from:
            refusals.exit_if_any()

    baseline = learn(readable(), out)
    sources = baseline.sensors()
    if as_json:
        report = {"baseline": str(out), "line_hz": baseline.line_hz, "sources": sources}
        limits = {"left_out": baseline.left_out, "cannot_see": baseline.unseen}
        click.echo(json.dumps(report | limits))
    else:
        say(f"{out}: a baseline at {baseline.line_hz} Hz, from {len(learnt_from)} recording(s)")
        for kind, source in sources.items():
            channels = ", ".join(source["channels"])
            say(f"  {kind:<11} {source['windows']} windows, channel(s) {channels}")
        for sentence in (*baseline.left_out, *dict.fromkeys(baseline.unseen.values())):
            say(f"  {sentence}")
    refusals.exit_if_any()
