"""`python -m coilwatch_lab.diffusion.pretraining OUT`: trains the generator of hum anew."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch
from tqdm import tqdm

from coilwatch.features.model_features import Floats
from coilwatch.schema.verdicts import NORMAL
from coilwatch_lab.caching import training_code_key
from coilwatch_lab.diffusion.designs import HUM_WEIGHTS
from coilwatch_lab.diffusion.fitting import fit
from coilwatch_lab.diffusion.hum import PRETRAINING, changes, new_denoiser
from coilwatch_lab.diffusion.profiles import profile
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.simulator.wide.corpus import WIDE_LABELS, wide_corpus
from coilwatch_lab.simulator.wide.sensors import SensorSet
from coilwatch_lab.training.checkpoints import SUFFIX

_FIRST_UNIT = 7_000_000
_HEALTHY = 6
_SENSORS = [
    SensorSet("single", 3_200.0),
    SensorSet("single", 6_400.0),
    SensorSet("single", 12_800.0),
    SensorSet("microphone", 16_000.0),
]


@click.command(context_settings={"show_default": True})
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--units", type=click.IntRange(1), default=3_500)
@click.option("--steps", type=click.IntRange(1), default=PRETRAINING.steps)
def main(out: Path, units: int, steps: int) -> None:
    """Train on the wide simulator, and write the weights into OUT. Run it again to resume."""
    out.mkdir(parents=True, exist_ok=True)
    seeds = tqdm(range(_FIRST_UNIT, _FIRST_UNIT + units), "simulating", unit="unit")
    data = changes(*map(np.concatenate, zip(*map(_simulate, seeds), strict=True)))
    torch.manual_seed(0)
    denoiser = new_denoiser(replace(PRETRAINING, steps=steps))
    fit(denoiser, data, 0, out / f"{training_code_key()}-{units}-{steps}{SUFFIX}", "pre-training")
    torch.save(denoiser.cpu().half().state_dict(), out / HUM_WEIGHTS.name)


def _simulate(unit: int) -> tuple[Floats, Integers, Floats]:
    """Return a unit's profiles and labels, and for each the mean of a few other healthy ones."""
    sensors, random = _SENSORS[unit % len(_SENSORS)], np.random.default_rng(unit)
    recorded = [
        *wide_corpus([unit], [NORMAL], per_label=_HEALTHY, sensors=sensors),
        *wide_corpus([unit], WIDE_LABELS[1:], per_label=1, sensors=sensors),
    ]
    windows = [(next(one.recording.windows()).signals, one.label) for one in recorded]
    valid = [(signals[sensors.hum_kind], label) for signals, label in windows if signals]
    profiles = profile(np.stack([signal for signal, _ in valid], dtype=np.float32))
    labels = np.array([WIDE_LABELS.index(label) for _, label in valid])
    others = (np.setdiff1d(np.flatnonzero(labels == 0), place) for place in range(len(labels)))
    chosen = (random.permutation(rows)[: random.integers(2, _HEALTHY)] for rows in others)
    return profiles, labels, np.stack([profiles[rows].mean(axis=0) for rows in chosen])


if __name__ == "__main__":
    main()
