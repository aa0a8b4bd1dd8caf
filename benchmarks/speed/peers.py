"""The default ConvNeXt-1D beside MiniRocket, and the short form of the fields beside pyts."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks.peers import sets
from benchmarks.speed import peer_timings
from benchmarks.speed.peer_timings import least_ms
from coilwatch.features.gaf import angles, fields
from coilwatch.models.classifier import Classifier
from coilwatch.signals.sources import Kind
from coilwatch_cli.bench.workload import Workload
from coilwatch_lab import paper_reference
from coilwatch_lab.presets import Settings
from coilwatch_lab.training.pipeline import train

_PYTHON = Path(__file__).resolve().parents[2] / ".tools" / "aeon" / "bin" / "python"
_WINDOWS = 64
_STEPS = 20
"""A longer training changes the weights, and not what they cost."""


def _ask(scratch: Path, **arrays: np.ndarray) -> dict[str, float]:
    np.savez(scratch / "windows.npz", allow_pickle=False, **arrays)

    script = [_PYTHON, "-I", peer_timings.__file__, scratch / "windows.npz"]
    answer = subprocess.run(list(map(str, script)), stdout=subprocess.PIPE, check=True)
    costs_ms: dict[str, float] = json.loads(answer.stdout)
    return costs_ms


def _classifiers(data: Path, name: str, scratch: Path) -> str:
    examples = sets.load(data, name)
    train(examples, Settings("convnext", steps=_STEPS, augment="none"), scratch / name)
    some = [examples[n] for n in np.linspace(0, len(examples) - 1, _WINDOWS, dtype=int).tolist()]
    windows = [one.window for one in some]
    signals = np.array([signal for window in windows for signal in window.signals.values()])
    theirs_ms = _ask(scratch, signals=signals, labels=np.array([one.label for one in some]))
    ours_ms = least_ms(partial(Classifier(scratch / name).classify, windows), _WINDOWS)
    rocket_ms = theirs_ms["minirocket"]
    return f"| {name} | {ours_ms:.2f} | {rocket_ms:.1f} | {rocket_ms / ours_ms:.0f} |"


def _imaging(scratch: Path) -> dict[str, float]:
    bursts = [burst for unit in Workload().bursts for burst in unit]
    signals = np.array([next(burst.windows()).signals[Kind.VIBRATION] for burst in bursts])
    pyts_ms = _ask(scratch, series=signals[:, 0])
    return {
        "Full fields, then a resize": least_ms(partial(paper_reference.images, signals[0, 0]), 1),
        "pyts, full fields and no resize": pyts_ms["full"],
        "pyts, averaging the series first": pyts_ms["averaged"],
        "The short form": least_ms(
            lambda: fields(angles(signals, paper_reference.PIXELS)), len(bursts)
        ),
    }


@click.command("peers")
@click.argument("data", required=False, type=click.Path(exists=True, path_type=Path))
def command(data: Path | None) -> None:
    """pyts, and with the real sets in DATA, MiniRocket. Each side has its best of three turns."""
    if not _PYTHON.exists():
        raise click.ClickException(f"{_PYTHON} is missing; docs/performance.md installs it")
    with tempfile.TemporaryDirectory() as scratch:
        click.echo("| GASF and GADF of one window | CPU ms |\n|---|---|")
        for name, ms in _imaging(Path(scratch)).items():
            click.echo(f"| {name} | {ms:.3g} |")
        if data:
            click.echo("\n| Set | ConvNeXt-1D, ms | MiniRocket, ms | Ratio |\n|---|---|---|---|")
            for name in sets.SETS:
                click.echo(_classifiers(data, name, Path(scratch)))
