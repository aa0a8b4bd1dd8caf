"""`python -m benchmarks.classifiers.start_phase DATA`: a leak in the inter-turn set, closed.

Each faulty file of that set starts at the same point of the faulty phase's wave, so the first
sample tells which winding is shorted. A monitor's windows start anywhere. This scores the same
recordings, on the same folds, after dropping a random part of each one's first cycle.
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.peers import methods, sets, training
from coilwatch.files import open_recording, read_manifest
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example

_SET = "interturn-current"


def started_anywhere(data: Path, seed: int) -> list[Example]:
    random = np.random.default_rng(seed)
    examples = []
    for entry in read_manifest(data / _SET / "manifest.csv"):
        recording = open_recording(entry.path, sets.SETS[_SET])
        track = recording.tracks[Kind.FLUX]
        start = int(random.random() * track.source.rate_hz / recording.line_hz)
        late = Track.of(track.source, track.read(start, track.length))
        windows = replace(recording, tracks={Kind.FLUX: late}).windows()
        examples += [Example(one, entry.label, entry.group, entry.path.name) for one in windows]
    return examples


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--cache", type=click.Path(path_type=Path), default="runs", show_default=True)
@click.option("--aeon-python", type=click.Path(path_type=Path), default=".tools/aeon/bin/python")
@click.option(
    "--method",
    "chosen",
    type=click.Choice([*methods.OURS, *methods.PEERS]),
    multiple=True,
    default=["convnext", "gaf", *methods.PEERS],
    help="May repeat.",
)
def main(data: Path, seed: int, cache: Path, aeon_python: Path, chosen: tuple[str, ...]) -> None:
    """Score Coilwatch and its peers without the leak. Run it again to resume."""
    if "minirocket" in chosen:
        methods.check_aeon(aeon_python)
    run, examples = methods.Run(cache, training.STEPS, aeon_python), started_anywhere(data, seed)
    click.echo("| Method | Started anywhere |\n|---|---|")
    for method in chosen:
        score = methods.score(method, f"{_SET}-late-{seed}", examples, run)
        click.echo(f"| {method} | {score.accuracy:.3f} |")


if __name__ == "__main__":
    main()
