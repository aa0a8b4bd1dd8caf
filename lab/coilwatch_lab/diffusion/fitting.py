"""Trains a denoiser: seeded, and able to resume at any step."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel
from tqdm import tqdm

from coilwatch.features.model_features import Floats
from coilwatch_lab.diffusion.denoiser import Denoiser
from coilwatch_lab.diffusion.designs import Design
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.training.checkpoints import Checkpoint, warm_cosine

_WARM_UP = 0.05
_JITTER = 0.01
"""The paper adds a little noise to the training windows."""
_PEAK_MARGIN = 1.5


def fit(
    signals: Floats, labels: Integers, design: Design, seed: int, path: Path, title: str
) -> Denoiser:
    """Learn `signals`, whose variance is near 1, from any checkpoint at `path`."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(seed)
    peak = _PEAK_MARGIN * float(np.abs(signals).max())
    denoiser = Denoiser(design, signals.shape[1], int(labels.max()) + 1, peak).to(device)
    weights = list(denoiser.parameters())
    average = AveragedModel(denoiser.network, avg_fn=partial(_moving_mean, design.averaging))
    optimiser = torch.optim.AdamW(weights, design.learning_rate, betas=(0.9, 0.99), fused=True)
    rates = warm_cosine(optimiser, design.steps, _WARM_UP)
    checkpoint = Checkpoint(
        path, {"denoiser": denoiser, "average": average, "optimiser": optimiser, "rates": rates}
    )
    done = checkpoint.restore() or 0
    odds = 1 / np.bincount(labels)[labels]
    with tqdm(desc=title, total=design.steps, initial=done, unit="step") as bar:
        for step in range(done, design.steps):
            # Seeding each step afresh makes a resumed run equal an unbroken one.
            random = np.random.default_rng([seed, step])
            rows = random.choice(len(labels), design.batch, p=odds / odds.sum())
            clean, steps, noise = _draw(signals[rows], denoiser.process.steps, random)
            classes = torch.from_numpy(labels[rows]).to(device)
            loss = denoiser.loss(clean.to(device), classes, steps, noise.to(device))
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimiser.step()
            rates.step()
            average.update_parameters(denoiser.network)
            bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            bar.update()
            checkpoint.save_if_due(step + 1, step + 1 == design.steps)
    denoiser.network.load_state_dict(average.module.state_dict())
    return denoiser


def _moving_mean(decay: float, mean: Tensor, weight: Tensor, count: Tensor | int) -> Tensor:
    """A plain mean at first, so that a short run does not end near its random start."""
    return mean.lerp(weight, max(1 - decay, 1 / (int(count) + 1)))


def _draw(signals: Floats, last: int, random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Return the windows shifted at random, a step of the process for each, and its noise."""
    shifts = random.integers(signals.shape[2], size=len(signals))
    clean = np.stack([np.roll(one, by, axis=1) for one, by in zip(signals, shifts, strict=True)])
    jitter, noise = torch.from_numpy(random.standard_normal((2, *clean.shape), np.float32))
    # Steps spread evenly over the batch give a steadier gradient than independent ones.
    steps = 1 + ((np.arange(len(clean)) + random.random()) / len(clean) * last).astype(np.int64)
    return torch.from_numpy(clean) + _JITTER * jitter, torch.from_numpy(steps), noise
