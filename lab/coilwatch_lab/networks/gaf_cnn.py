"""The GAF paper's feature extractor: one CNN for the GASF and one for the GADF, of each source."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from coilwatch.features.gaf import fields
from coilwatch.features.model_features import Floats
from coilwatch_lab.networks.layers import Batch, Standardise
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

    def see(self, view: Tensor) -> list[Tensor]:
        images = fields(view)
        if self.training:
            quick = torch.channels_last
            images = images[0].to(memory_format=quick), images[1].to(memory_format=quick)
        return [cnn(image) for cnn, image in zip(self.cnns, images, strict=True)]

    def forward(self, view: Tensor, indicators: Tensor) -> Tensor:
        return torch.cat([*self.see(view), self.standardise(indicators)], dim=1)


class GafCnn(nn.Module):
    """Trains each CNN through a softmax layer of its own, which is then thrown away."""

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
        self.outputs = nn.ModuleList(
            nn.Linear(preset.embedding, classes) for _ in range(2 * len(shapes))
        )

    def embed(self, batch: Batch) -> list[Tensor]:
        sources = zip(self.branches, batch.views, batch.indicators, strict=True)
        return [branch(view, indicators) for branch, view, indicators in sources]

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the scores of all the CNNs together, and the mean of their losses."""
        features = [
            one
            for branch, view in zip(self.branches, batch.views, strict=True)
            if isinstance(branch, GafBranch)
            for one in branch.see(view)
        ]
        each = [output(one) for output, one in zip(self.outputs, features, strict=True)]
        scores = torch.stack(each, dim=2)
        present = batch.present.repeat_interleave(2, dim=1)
        truth = batch.truth[:, None].expand_as(present)
        losses = functional.cross_entropy(scores, truth, reduction="none")
        return (scores * present[:, None]).sum(dim=2), (losses * present).sum() / present.sum()
