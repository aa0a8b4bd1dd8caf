"""Trains a denoiser: seeded, and able to resume at any step."""

import math
import time
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from coilwatch.features.model_features import Floats
from coilwatch_lab.diffusion.denoiser import Denoiser
from coilwatch_lab.diffusion.designs import Design
from coilwatch_lab.networks.distances import Integers

SAVE_EVERY_S = 10.0
_WARM_UP = 0.05
_JITTER = 0.01
"""The paper adds a little noise to the training windows."""
_PEAK_MARGIN = 1.5


def fit(
    signals: Floats, labels: Integers, design: Design, seed: int, checkpoint: Path, title: str
) -> Denoiser:
    """Learn `signals`, whose variance is near 1, from the checkpoint if there is one."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(seed)
    peak = _PEAK_MARGIN * float(np.abs(signals).max())
    denoiser = Denoiser(design, signals.shape[1], int(labels.max()) + 1, peak).to(device)
    weights, average = list(denoiser.parameters()), deepcopy(denoiser.network)
    averages = list(average.parameters())
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.99), fused=True)
    both = nn.ModuleList([denoiser, average])
    done = _restore(checkpoint, both, optimiser) if checkpoint.exists() else 0
    odds = 1 / np.bincount(labels)[labels]
    saved_s = time.monotonic()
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
            optimiser.param_groups[0]["lr"] = _rate(design, step)
            optimiser.step()
            with torch.no_grad():
                share = max(1 - design.averaging, 1 / (step + 1))
                for kept, weight in zip(averages, weights, strict=True):
                    kept.lerp_(weight, share)
            bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            bar.update()
            if time.monotonic() - saved_s >= SAVE_EVERY_S or step + 1 == design.steps:
                _save(checkpoint, both, optimiser, step + 1)
                saved_s = time.monotonic()
    denoiser.network = average
    return denoiser


def _draw(signals: Floats, last: int, random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Return the windows shifted at random, a step of the process for each, and its noise."""
    shifts = random.integers(signals.shape[2], size=len(signals))
    clean = np.stack([np.roll(one, by, axis=1) for one, by in zip(signals, shifts, strict=True)])
    jitter, noise = torch.from_numpy(random.standard_normal((2, *clean.shape), np.float32))
    # Steps spread evenly over the batch give a steadier gradient than independent ones.
    steps = 1 + ((np.arange(len(clean)) + random.random()) / len(clean) * last).astype(np.int64)
    return torch.from_numpy(clean) + _JITTER * jitter, torch.from_numpy(steps), noise


def _rate(design: Design, step: int) -> float:
    warmth = min(1.0, (step + 1) / (_WARM_UP * design.steps))
    return design.learning_rate * warmth * (1 + math.cos(math.pi * step / design.steps)) / 2


def _save(path: Path, networks: nn.Module, optimiser: torch.optim.AdamW, done: int) -> None:
    tensors = dict(networks.state_dict())
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    with path.with_suffix(".part").open("wb") as file:
        np.savez(file, done=done, **{name: value.cpu().numpy() for name, value in tensors.items()})
    path.with_suffix(".part").replace(path)


def _restore(path: Path, networks: nn.Module, optimiser: torch.optim.AdamW) -> int:
    with np.load(path) as saved:
        tensors = {name: torch.tensor(saved[name]) for name in saved}
    networks.load_state_dict({name: tensors.pop(name) for name in networks.state_dict()})
    done, resumed = int(tensors.pop("done")), optimiser.state_dict()
    for key, value in tensors.items():
        index, name = key.split("/")
        resumed["state"].setdefault(int(index), {})[name] = value
    optimiser.load_state_dict(resumed)
    return done
