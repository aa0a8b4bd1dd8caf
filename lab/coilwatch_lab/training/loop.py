"""Gradient descent on a network: seeded, in epochs, and able to resume after any of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

from coilwatch.models.bundle import Epoch
from coilwatch.signals.recipe import POINTS
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.networks.layers import TrainingBatch
from coilwatch_lab.progress import progress_bar
from coilwatch_lab.training.checkpoints import Checkpoint, warm_cosine, warm_up
from coilwatch_lab.training.table import Mask, TrainingTable

PAPER_EPOCHS = 50
_WARM_UP = 0.1
_PATIENCE = 3
_LEAST_RATE = 1e-6
_VALIDATION_WINDOWS = 256
_AT_ONCE = {"cpu": 64, "cuda": 512}


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    epochs: int
    learning_rate: float
    weight_decay: float
    plateau: bool
    """Halve the rate when the validation loss stalls, as the paper does; else follow a cosine."""
    shift: bool
    """Roll each waveform at random."""
    seed: int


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


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def train_network(
    network: nn.Module,
    table: TrainingTable,
    rows: Mask,
    validation: Mask | None,
    schedule: Schedule,
    path: Path,
) -> list[Epoch]:
    """Train on `rows`, from any checkpoint at `path`, and leave the network on the CPU."""
    device = best_device()
    network.to(device)
    optimiser = torch.optim.AdamW(
        network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    warm_steps = _WARM_UP * schedule.steps
    if schedule.plateau:
        rates = warm_up(optimiser, warm_steps)
    else:
        rates = warm_cosine(optimiser, schedule.steps, _WARM_UP)
    halving = ReduceLROnPlateau(optimiser, factor=0.5, patience=_PATIENCE, min_lr=_LEAST_RATE)
    checkpoint = Checkpoint(
        path, {"network": network, "optimiser": optimiser, "rates": rates, "halving": halving}
    )
    curve = [Epoch(**epoch) for epoch in checkpoint.restore() or []]
    ends = np.unique(np.linspace(0, schedule.steps, schedule.epochs + 1).astype(int)).tolist()
    odds = table.odds(rows)
    with progress_bar("training", ends[-1], "step", ends[len(curve)]) as bar:
        for epoch in range(len(curve), len(ends) - 1):
            # Seeding each epoch afresh makes a resumed run equal an unbroken one.
            random = np.random.default_rng([schedule.seed, schedule.steps, epoch])
            torch.manual_seed(random.integers(2**31))
            steps = range(ends[epoch], ends[epoch + 1])
            drawn = random.choice(len(rows), (len(steps), schedule.batch), p=odds / odds.sum())
            network.train()
            scores = []
            for picked in drawn:
                batch = table.batch(picked, device)
                batch = _shifted(batch, table, random) if schedule.shift else batch
                scores.append(_step(network, optimiser, batch))
                rates.step()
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
            if schedule.plateau and validated[0] is not None and steps.stop >= warm_steps:
                halving.step(validated[0])
            checkpoint.save_if_due(
                [one.model_dump() for one in curve], steps.stop == schedule.steps
            )
    network.cpu().eval()
    return curve


def in_batches(table: TrainingTable, rows: Integers, network: nn.Module) -> Iterator[TrainingBatch]:
    device = next(network.parameters()).device
    size = _AT_ONCE[device.type]
    for start in range(0, len(rows), size):
        yield table.batch(rows[start : start + size], device)


def _step(
    network: nn.Module, optimiser: torch.optim.AdamW, batch: TrainingBatch
) -> tuple[float, float]:
    scores, loss = network(batch)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item(), (scores.argmax(dim=1) == batch.truth).float().mean().item()


def _shifted(
    batch: TrainingBatch, table: TrainingTable, random: np.random.Generator
) -> TrainingBatch:
    """Roll the views, but for those of flux and current, which always start at a crest."""
    shift = int(random.integers(POINTS))
    pairs = zip(table.kinds, batch.views, strict=True)
    views = [
        view if kind.definition.peaks_per_cycle == 1 else view.roll(shift, dims=2)
        for kind, view in pairs
    ]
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
