"""`python -m benchmarks.classifiers.foreign DATA`: shipped models on signals of no transformer."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import click
import numpy as np

from coilwatch.files import ReadOptions, Signal, open_recording, read_manifest
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import BAD_DATA, NOT_APPLICABLE, UNKNOWN
from coilwatch.signals.recipe import LINE_FREQUENCIES_HZ
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.layout import DEFAULT_LAYOUT

_WINDOWS_PER_RECORDING = 15
_READINGS = [
    ("bearing-vibration", "vibration"),
    ("interturn-current", "flux"),
    ("interturn-current", "vibration=1"),
    ("discharge-ultrasound", "ultrasound"),
    ("discharge-ultrasound", "vibration"),
    *(("looseness-vibration", f"vibration={channel}") for channel in range(1, 5)),
    ("looseness-vibration", "flux=1,2,3"),
    ("hum-and-rain", "vibration"),
    ("hum-and-rain", "ultrasound"),
]
_NOISE_LEVELS = np.logspace(-4, 2, 25)
"""RMS in standard units. The steps are fine enough to meet each sensor's own noise floor."""


def real(folder: Path, signal: str) -> Iterator[Recording]:
    for entry, line_hz in product(read_manifest(folder / "manifest.csv"), LINE_FREQUENCIES_HZ):
        rate_hz = 1000.0 if entry.path.suffix == ".csv" else None
        yield open_recording(entry.path, ReadOptions((Signal.parse(signal),), line_hz, rate_hz))


def noise(kinds: tuple[Kind, ...]) -> Iterator[Recording]:
    """Yield white and pink noise at every level, sampled as the simulator's sensors are."""
    random = np.random.default_rng(0)
    sources = [source for source in DEFAULT_LAYOUT.sources(0) if source.kind in kinds]
    for level, slope, line_hz in product(_NOISE_LEVELS, (0.0, 0.5), LINE_FREQUENCIES_HZ):
        tracks = {}
        for source in sources:
            shape = len(source.channels), int(source.rate_hz)
            spectrum = np.fft.rfft(random.standard_normal(shape))
            samples = np.fft.irfft(spectrum / np.arange(1, spectrum.shape[1] + 1) ** slope)
            tracks[source.kind] = Track.of(source, samples * level / samples.std())
        yield Recording("noise", line_hz, tracks)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", type=click.Path(path_type=Path), help="Default: the shipped models.")
def main(data: Path, model: Path | None) -> None:
    """Count the windows that get a class. Each set is read on both grids, as each kind it can."""
    classifiers = [Classifier(folder) for folder in find_bundles(model).values()]
    cases = {f"{name} as {signal}": real(data / name, signal) for name, signal in _READINGS}
    kinds = tuple(source.kind for source in DEFAULT_LAYOUT.sources(0))
    cases |= {f"noise as {kind}": noise((kind,)) for kind in kinds}
    cases["noise as all three"] = noise(kinds)
    click.echo("| Signal | Model | Windows | `unknown` | Classes given |\n|---|---|---|---|---|")
    for case, recordings in cases.items():
        verdicts = {classifier.name: Counter[str]() for classifier in classifiers}
        for recording in recordings:
            count = min(recording.capture().windows, _WINDOWS_PER_RECORDING)
            windows = list(recording.windows(indexes=range(count)))
            for classifier in classifiers:
                labels = (prediction.label for prediction in classifier.classify(windows))
                verdicts[classifier.name].update(labels)
        for name, counts in verdicts.items():
            del counts[NOT_APPLICABLE], counts[BAD_DATA]
            if total := counts.total():
                share = counts.pop(UNKNOWN, 0) / total
                given = ", ".join(f"{n} {label}" for label, n in counts.most_common())
                click.echo(f"| {case} | {name} | {total} | {share:.1%} | {given} |")


if __name__ == "__main__":
    main()
