"""Gradient descent on a network: seeded, in epochs, and able to resume after any of them."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn
from tqdm import tqdm

from coilwatch.models.bundle import Epoch
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Kind
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.networks.layers import Batch
from coilwatch_lab.training.table import Mask, TrainingTable

BATCH = 32
PAPER_EPOCHS = 50
SAVE_EVERY_S = 5.0
_WARM_UP = 0.1
_PATIENCE = 3
_LEAST_RATE = 1e-6
_VALIDATION_WINDOWS = 256


@dataclass(frozen=True)
class Schedule:
    steps: int
    epochs: int
    learning_rate: float
    weight_decay: float
    plateau: bool
    """Halve the rate when the validation loss stalls, as the paper does; else follow a cosine."""
    shift: bool
    """Roll each waveform at random."""
    seed: int

    def rate(self, step: int, curve: list[Epoch]) -> float:
        progress = (step + 1) / self.steps
        if progress < _WARM_UP:
            return self.learning_rate * progress / _WARM_UP
        if not self.plateau:
            return self.learning_rate * (1 + math.cos(math.pi * step / self.steps)) / 2
        rate, best, stalled = self.learning_rate, math.inf, 0
        for epoch in curve:
            if epoch.step < _WARM_UP * self.steps or epoch.validation_loss is None:
                continue
            stalled = 0 if epoch.validation_loss < best * (1 - 1e-4) else stalled + 1
            best = min(best, epoch.validation_loss)
            if stalled > _PATIENCE:
                rate, stalled = max(rate / 2, _LEAST_RATE), 0
        return rate


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Use so many threads (None for all), and skip the slow arithmetic of vanishing gradients."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


def train_network(
    network: nn.Module,
    table: TrainingTable,
    rows: Mask,
    validation: Mask | None,
    schedule: Schedule,
    checkpoint: Path,
) -> list[Epoch]:
    """Train on `rows`, from the checkpoint if there is one, and leave the network on the CPU."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device)
    optimiser = torch.optim.AdamW(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    curve = _restore(checkpoint, network, optimiser) if checkpoint.exists() else []
    ends = np.unique(np.linspace(0, schedule.steps, schedule.epochs + 1).astype(int)).tolist()
    # Every class is drawn equally often, so a common one does not become the safe guess.
    odds = rows / np.maximum(np.bincount(table.truth, rows), 1)[table.truth]
    saved_s = time.monotonic()
    with tqdm(desc="training", total=ends[-1], initial=ends[len(curve)], unit="step") as bar:
        for epoch in range(len(curve), len(ends) - 1):
            # Seeding each epoch afresh makes a resumed run equal an unbroken one.
            random = np.random.default_rng([schedule.seed, schedule.steps, epoch])
            torch.manual_seed(random.integers(2**31))
            steps = range(ends[epoch], ends[epoch + 1])
            drawn = random.choice(len(rows), (len(steps), BATCH), p=odds / odds.sum())
            network.train()
            scores = []
            for step, picked in zip(steps, drawn, strict=True):
                batch = table.batch(picked, device)
                batch = _shifted(batch, table, random) if schedule.shift else batch
                optimiser.param_groups[0]["lr"] = schedule.rate(step, curve)
                scores.append(_step(network, optimiser, batch))
                bar.update()
            loss, accuracy = np.mean(scores, axis=0).tolist()
            validated = (
                (None, None) if validation is None else _validate(network, table, validation)
            )
            curve.append(
                Epoch(
                    step=steps.stop,
                    loss=round(loss, 4),
                    accuracy=round(accuracy, 4),
                    validation_loss=validated[0],
                    validation_accuracy=validated[1],
                )
            )
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            if time.monotonic() - saved_s >= SAVE_EVERY_S or steps.stop == schedule.steps:
                _save(checkpoint, network, optimiser, curve)
                saved_s = time.monotonic()
    network.cpu().eval()
    return curve


def in_batches(table: TrainingTable, rows: Integers, network: nn.Module) -> Iterator[Batch]:
    device = next(network.parameters()).device
    for start in range(0, len(rows), 2 * BATCH):
        yield table.batch(rows[start : start + 2 * BATCH], device)


def _step(network: nn.Module, optimiser: torch.optim.AdamW, batch: Batch) -> tuple[float, float]:
    scores, loss = network(batch)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item(), (scores.argmax(dim=1) == batch.truth).float().mean().item()


def _shifted(batch: Batch, table: TrainingTable, random: np.random.Generator) -> Batch:
    """Flux stays as it is, since its view starts at a crest wherever the window does."""
    shift = int(random.integers(POINTS))
    pairs = zip(table.kinds, batch.views, strict=True)
    views = [view if kind is Kind.FLUX else view.roll(shift, dims=2) for kind, view in pairs]
    return replace(batch, views=views)


@torch.no_grad()
def _validate(network: nn.Module, table: TrainingTable, validation: Mask) -> tuple[float, float]:
    network.eval()
    rows = np.random.default_rng(0).permutation(np.flatnonzero(validation))[:_VALIDATION_WINDOWS]
    total, right = 0.0, 0
    for batch in in_batches(table, rows, network):
        scores, loss = network(batch)
        total += loss.item() * len(scores)
        right += int((scores.argmax(dim=1) == batch.truth).sum())
    return round(total / len(rows), 4), round(right / len(rows), 4)


def _save(path: Path, network: nn.Module, optimiser: torch.optim.AdamW, curve: list[Epoch]) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as file:
        np.savez(file, curve=json.dumps([epoch.model_dump() for epoch in curve]), **arrays)
    unfinished.replace(path)


def _restore(path: Path, network: nn.Module, optimiser: torch.optim.AdamW) -> list[Epoch]:
    with np.load(path) as saved:
        names = network.state_dict()
        network.load_state_dict({name: torch.tensor(saved[f"network/{name}"]) for name in names})
        resumed = optimiser.state_dict()
        for key in saved:
            if key.startswith("optimiser/"):
                _, index, name = key.split("/")
                resumed["state"].setdefault(int(index), {})[name] = torch.tensor(saved[key])
        optimiser.load_state_dict(resumed)
        return [Epoch(**epoch) for epoch in json.loads(str(saved["curve"]))]
