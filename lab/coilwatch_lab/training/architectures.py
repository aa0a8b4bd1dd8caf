"""The steps in which the two architectures differ: each trains, scores left-out rows, exports."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from coilwatch.features.model_features import Floats
from coilwatch.features.network_inputs import View
from coilwatch.models import bundle
from coilwatch.models.bundle import SHIPPED, Epoch, HeadScore
from coilwatch.models.decision import head_scores
from coilwatch.signals.sources import Kind
from coilwatch_lab.networks.convnext import ConvNeXt
from coilwatch_lab.networks.distances import Integers
from coilwatch_lab.networks.gaf_cnn import GafCnn
from coilwatch_lab.networks.layers import embed_present
from coilwatch_lab.presets import HEADS, Settings
from coilwatch_lab.training import heads
from coilwatch_lab.training.checkpoints import SUFFIX
from coilwatch_lab.training.export import export_fusion
from coilwatch_lab.training.folds import Folds
from coilwatch_lab.training.loop import (
    PAPER_EPOCHS,
    Schedule,
    best_device,
    in_batches,
    train_network,
)
from coilwatch_lab.training.table import Mask, TrainingTable
from coilwatch_lab.training.weights import load_weights

_PASSES = 12
"""Through the training windows, within the preset's least and most steps."""
_REHEARSAL_PASSES = 5
"""From the shipped weights. With more, it would learn the few simulated units by heart."""
_EPOCHS = 15
"""The points of the training curve, at which a run can also resume."""
_LAST_SHARE = 0.25
"""Of the default ConvNeXt's steps, taken after the validation groups have joined the others."""
_LAST_RATE = 0.3


@dataclass(frozen=True, eq=False)
class Fitted:
    network: ConvNeXt | GafCnn
    graphs: dict[str, bytes]
    """Those that follow the branches."""
    scores: dict[tuple[Kind, ...], list[Floats]]
    """Of the validation rows, before the network had seen them, for each set of sources."""
    curve: list[Epoch]
    heads: list[HeadScore]


def fit_convnext(
    table: TrainingTable, folds: Folds, settings: Settings, checkpoints: Path
) -> Fitted:
    rows, validation = folds.splits[0]
    channels = [views.shape[1] for views in table.views.values()]
    network = ConvNeXt(settings.recipe, channels, _indicators(table, rows), len(table.labels))
    schedule = _schedule(settings, rows)
    if settings.from_shipped:
        load_weights(network, SHIPPED / settings.architecture, table.labels)
    is_plentiful = schedule.plateau or table.pretraining.all()
    last_steps = 0 if is_plentiful else int(schedule.steps * _LAST_SHARE)
    first = replace(schedule, steps=schedule.steps - last_steps)
    curve = train_network(network, table, rows, validation, first, checkpoints / f"first{SUFFIX}")
    tokens = torch.stack(_embed(network, table, np.flatnonzero(validation)), dim=1)
    scores = {}
    with torch.no_grad():
        for kinds in bundle.subsets(table.kinds):
            chosen = tokens[:, [table.kinds.index(kind) for kind in kinds]]
            scores[kinds] = [network.fusion(chosen, torch.ones(chosen.shape[:2]))[0].numpy()]
    if last_steps:
        rate = schedule.learning_rate * _LAST_RATE
        last = replace(schedule, steps=last_steps, epochs=_EPOCHS // 3, learning_rate=rate)
        ending = train_network(
            network, table, np.ones_like(rows), None, last, checkpoints / f"last{SUFFIX}"
        )
        curve += [epoch.model_copy(update={"step": first.steps + epoch.step}) for epoch in ending]
    graphs = {bundle.FUSION: export_fusion(network.fusion)}
    return Fitted(network, graphs, scores, curve, [])


def fit_gaf(table: TrainingTable, folds: Folds, settings: Settings, checkpoints: Path) -> Fitted:
    """The CNNs never see the validation groups, so the heads learn how far to trust them."""
    rows, validation = folds.splits[0]
    shapes = [views.shape[1:] for views in table.views.values()]
    network = GafCnn(settings.recipe, shapes, _indicators(table, rows), len(table.labels))
    if settings.from_shipped:
        load_weights(network, SHIPPED / settings.architecture, table.labels)
    schedule = _schedule(settings, rows)
    curve = train_network(
        network, table, rows, validation, schedule, checkpoints / f"first{SUFFIX}"
    )
    graphs, alone, searched = {}, {}, []
    embeddings = _embed(network, table, np.arange(len(rows)))
    for kind, embedding in zip(table.kinds, embeddings, strict=True):
        features, present = embedding.numpy(), table.present[kind]
        splits = folds.among(present)
        found = {
            head: heads.search(head, features, table.truth, splits, settings.seed)
            for head in tqdm([settings.head] if settings.head else HEADS, f"{kind} heads")
        }
        best = max(found, key=lambda head: found[head][2])
        searched += [
            HeadScore(kind=kind, head=head, parameters=point, accuracy=score, served=head == best)
            for head, (_, point, score) in found.items()
        ]
        pipeline = heads.fit(found[best][0], features, table.truth, rows & present)
        alone[kind] = head_scores(heads.probabilities(pipeline, features[validation]))
        pipeline = heads.fit(pipeline, features, table.truth, present)
        graphs[bundle.head_file(kind)] = heads.export(pipeline)
    scores = {kinds: [alone[kind] for kind in kinds] for kinds in bundle.subsets(table.kinds)}
    return Fitted(network, graphs, scores, curve, searched)


def _schedule(settings: Settings, rows: Mask) -> Schedule:
    preset = settings.recipe
    batch = settings.batch or preset.batch
    steps = PAPER_EPOCHS * math.ceil(rows.sum() / batch)
    if preset.steps:
        passes = _REHEARSAL_PASSES if settings.from_shipped else _PASSES
        steps = int(np.clip(passes * len(rows) / batch, *preset.steps))
    return Schedule(
        steps=settings.steps or steps,
        batch=batch,
        epochs=_EPOCHS if preset.steps else PAPER_EPOCHS,
        learning_rate=preset.learning_rate / (2 if settings.from_shipped else 1),
        weight_decay=preset.weight_decay,
        plateau=preset.steps is None,
        shift=settings.augmentation not in ("none", "noise") and preset.view is View.WAVEFORM,
        seed=settings.seed,
    )


def _indicators(table: TrainingTable, rows: Mask) -> list[Floats]:
    return [table.indicators[kind][rows & table.present[kind]] for kind in table.kinds]


@torch.no_grad()
def _embed(network: ConvNeXt | GafCnn, table: TrainingTable, rows: Integers) -> list[Tensor]:
    network.to(best_device())
    pieces = [embed_present(network.branches, batch) for batch in in_batches(table, rows, network)]
    network.cpu()
    return [torch.cat(source).cpu() for source in zip(*pieces, strict=True)]
