"""Trains a denoiser: seeded, and able to resume at any step."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import PARAM_LIST, AveragedModel, get_ema_multi_avg_fn

from coilwatch.features.model_features import Floats
from coilwatch_lab.diffusion.denoiser import Denoiser
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.progress import progress_bar
from coilwatch_lab.training.checkpoints import Checkpoint, warm_cosine
from coilwatch_lab.training.loop import best_device

_WARM_UP = 0.05
_JITTER = 0.01
"""The paper adds a little noise to the training windows."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    signals: Floats
    """(windows, channels, points), with a variance near 1."""
    labels: Integers
    references: Floats
    """(windows, given, points). Signals that have none are waveforms, and are shifted at random."""


def fit(denoiser: Denoiser, data: TrainingSet, seed: int, path: Path, title: str) -> None:
    """Train for the steps of the denoiser's design, from any checkpoint at `path`."""
    design, labels = denoiser.design, data.labels
    device = best_device()
    denoiser.to(device)
    weights = list(denoiser.parameters())
    average = AveragedModel(denoiser.network, multi_avg_fn=partial(_average, design.averaging))
    optimiser = torch.optim.AdamW(weights, design.learning_rate, betas=(0.9, 0.99), fused=True)
    rates = warm_cosine(optimiser, design.steps, _WARM_UP)
    checkpoint = Checkpoint(
        path, {"denoiser": denoiser, "average": average, "optimiser": optimiser, "rates": rates}
    )
    done = checkpoint.restore() or 0
    odds = 1 / np.bincount(labels)[labels]
    with progress_bar(title, design.steps, "step", done) as bar:
        for step in range(done, design.steps):
            # Seeding each step afresh makes a resumed run equal an unbroken one.
            random = np.random.default_rng([seed, step])
            rows = random.choice(len(labels), design.batch, p=odds / odds.sum())
            signals = data.signals[rows]
            signals = signals if data.references.size else _shifted(signals, random)
            clean, steps, noise = _draw(signals, denoiser.process.steps, random)
            told = (torch.from_numpy(part[rows]).to(device) for part in (labels, data.references))
            classes, references = told
            loss = denoiser.loss(clean.to(device), classes, references, steps, noise.to(device))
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


def _average(decay: float, means: PARAM_LIST, weights: PARAM_LIST, count: Tensor | int) -> None:
    """A plain mean at first, so that a short run does not end near its random start."""
    get_ema_multi_avg_fn(min(decay, 1 - 1 / (int(count) + 1)))(means, weights, count)


def _shifted(signals: Floats, random: np.random.Generator) -> Floats:
    shifts = random.integers(signals.shape[2], size=len(signals))
    return np.stack([np.roll(one, by, axis=1) for one, by in zip(signals, shifts, strict=True)])


def _draw(clean: Floats, last: int, random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Return the windows with their jitter, a step of the process for each, and its noise."""
    jitter, noise = torch.from_numpy(random.standard_normal((2, *clean.shape), np.float32))
    # Steps spread evenly over the batch give a steadier gradient than independent ones.
    steps = 1 + ((np.arange(len(clean)) + random.random()) / len(clean) * last).astype(np.int64)
    return torch.from_numpy(clean) + _JITTER * jitter, torch.from_numpy(steps), noise
