"""The GAF paper's feature extractor: one CNN for the GASF and one for the GADF, of each source."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from coilwatch.features.gaf import fields
from coilwatch.features.model_features import Floats
from coilwatch_lab.networks.layers import Standardise, TrainingBatch, embed_present
from coilwatch_lab.presets import Preset


def _cnn(preset: Preset, images: int, size: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width_in, width_out in pairwise((images, *preset.widths)):
        # Pooling before the ReLU gives the same values from a quarter of the work.
        layers += [nn.Conv2d(width_in, width_out, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
        size //= 2
    dense = nn.Linear(preset.widths[-1] * size**2, preset.embedding)
    return nn.Sequential(*layers, nn.Flatten(), dense, nn.ReLU())


class GafBranch(nn.Module):
    """Joins the features of both fields, and the indicators, for a scikit-learn head."""

    def __init__(self, preset: Preset, shape: Sequence[int], indicators: Floats) -> None:
        super().__init__()
        _, images, size = shape
        self.cnns = nn.ModuleList(_cnn(preset, images, size) for _ in range(2))
        self.standardise = Standardise(indicators, preset.indicators)
        self.read: nn.Module = nn.Identity()
        if preset.hidden:
            self.read = nn.Sequential(
                nn.Linear(2 * preset.embedding + self.standardise.width, preset.hidden),
                nn.GELU(),
                nn.Linear(preset.hidden, preset.hidden // 2),
                nn.GELU(),
            )

    def see(self, view: Tensor) -> list[Tensor]:
        images = fields(view)
        if self.training:
            quick = torch.channels_last
            images = images[0].to(memory_format=quick), images[1].to(memory_format=quick)
        return [cnn(image) for cnn, image in zip(self.cnns, images, strict=True)]

    def forward(self, view: Tensor, indicators: Tensor) -> Tensor:
        features: Tensor = self.read(torch.cat([*self.see(view), self.standardise(indicators)], 1))
        return features


class GafCnn(nn.Module):
    """Trains each CNN through a softmax layer of its own, which is then thrown away.

    With hidden layers, a source's CNNs and indicators share one, after those.
    """

    def __init__(
        self,
        preset: Preset,
        shapes: Sequence[Sequence[int]],
        indicators: Sequence[Floats],
        classes: int,
    ) -> None:
        super().__init__()
        sources = zip(shapes, indicators, strict=True)
        self.branches = nn.ModuleList(GafBranch(preset, *source) for source in sources)
        self.per_source = 1 if preset.hidden else 2
        self.width = preset.hidden // 2 or preset.embedding
        self.outputs = nn.ModuleList(
            nn.Linear(self.width, classes) for _ in range(self.per_source * len(shapes))
        )

    def class_layers(self) -> list[nn.Module]:
        return list(self.outputs)

    def forward(self, batch: TrainingBatch) -> tuple[Tensor, Tensor]:
        """Return the scores of all the softmax layers together, and the mean of their losses."""
        features = [
            one
            for embedding in embed_present(self.branches, batch)
            for one in embedding.split(self.width, dim=1)[: self.per_source]
        ]
        each = [output(one) for output, one in zip(self.outputs, features, strict=True)]
        scores = torch.stack(each, dim=2)
        present = batch.present.repeat_interleave(self.per_source, dim=1)
        truth = batch.truth[:, None].expand_as(present)
        losses = functional.cross_entropy(scores, truth, reduction="none")
        return (scores * present[:, None]).sum(dim=2), (losses * present).sum() / present.sum()
