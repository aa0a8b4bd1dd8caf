"""ConvNeXt-1D: a branch for each source, fused by self-attention."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from coilwatch.features.model_features import Floats
from coilwatch_lab.networks.layers import Standardise, TrainingBatch, embed_present
from coilwatch_lab.presets import Preset

DEPTHS = (1, 1, 3, 1)
KERNEL = 7
_DROP_PATH = 0.1
_LAYER_SCALE = 0.1
"""ConvNeXt's 1e-6 is for deep networks and long schedules; in a short one it mutes the blocks."""
_INDICATOR_NOISE = 0.1


class ConvNeXtBlock(nn.Module):
    """Maps (windows, points, width) to the same."""

    def __init__(self, width: int, drop_path: float) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, (1, KERNEL), padding="same", groups=width)
        self.pointwise = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.scale = nn.Parameter(torch.full((width,), _LAYER_SCALE))
        self.drop_path = drop_path

    def forward(self, x: Tensor) -> Tensor:
        # As an image one pixel high, the tensor is channels-last and is convolved without a copy.
        mixed = self.depthwise(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1, 2)
        change: Tensor = self.pointwise(mixed) * self.scale
        if self.training:
            change = change * functional.dropout(torch.ones_like(x[:, :1, :1]), self.drop_path)
        return x + change


class Patches(nn.Module):
    """A convolution whose stride is its kernel, written as the matrix product that it is."""

    def __init__(self, points: int, width_in: int, width_out: int) -> None:
        super().__init__()
        self.project = nn.Linear(points * width_in, width_out)

    def forward(self, x: Tensor) -> Tensor:
        patches: Tensor = self.project(x.reshape(x.shape[0], -1, self.project.in_features))
        return patches


class ConvNeXtBranch(nn.Module):
    """Turns one source into a token. Its bias tells the fusion which source that is."""

    def __init__(self, preset: Preset, channels: int, indicators: Floats) -> None:
        super().__init__()
        widths = preset.widths
        rates = iter(torch.linspace(0, _DROP_PATH, sum(DEPTHS)).tolist())
        layers = [Patches(preset.stem, channels, widths[0]), nn.LayerNorm(widths[0])]
        for stage, (width, depth) in enumerate(zip(widths, DEPTHS, strict=True)):
            if stage:
                layers += [nn.LayerNorm(widths[stage - 1]), Patches(2, widths[stage - 1], width)]
            layers += [ConvNeXtBlock(width, next(rates)) for _ in range(depth)]
        self.stages = nn.Sequential(*layers)
        self.project = nn.Sequential(
            nn.LayerNorm(widths[-1]), nn.Linear(widths[-1], preset.embedding)
        )
        self.standardise = Standardise(indicators, preset.indicators)
        self.read = nn.Sequential(
            nn.Linear(self.standardise.width, 2 * preset.embedding),
            nn.GELU(),
            nn.Linear(2 * preset.embedding, preset.embedding),
        )

    def forward(self, view: Tensor, indicators: Tensor) -> Tensor:
        pooled = self.stages(view.transpose(1, 2)).mean(dim=1)
        standard = self.standardise(indicators)
        if self.training:
            standard = standard + _INDICATOR_NOISE * torch.randn_like(standard)
        token: Tensor = self.project(pooled) + self.read(standard)
        return token


class Fusion(nn.Module):
    """softmax(QKᵀ/√d)V over the sources that are present, then the classes."""

    def __init__(self, preset: Preset, classes: int) -> None:
        super().__init__()
        self.width = width = preset.embedding
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        hidden = [nn.Linear(width, preset.hidden), nn.GELU()] if preset.hidden else []
        self.classify = nn.Sequential(*hidden, nn.Linear(preset.hidden or width, classes))

    def forward(self, tokens: Tensor, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the scores of the classes, the weight of each source, and the fused embedding."""
        query, key, value = self.project(tokens).split(self.width, dim=2)
        affinity = query @ key.transpose(1, 2) / self.width**0.5
        attention = (affinity + (present[:, None] - 1) * 1e9).softmax(dim=2)
        weights = (attention * present[:, :, None]).sum(dim=1) / present.sum(dim=1, keepdim=True)
        fused = (weights[:, :, None] * value).sum(dim=1)
        return self.classify(fused), weights, fused


class ConvNeXt(nn.Module):
    def __init__(
        self, preset: Preset, channels: Sequence[int], indicators: Sequence[Floats], classes: int
    ) -> None:
        super().__init__()
        sources = zip(channels, indicators, strict=True)
        self.branches = nn.ModuleList(ConvNeXtBranch(preset, *source) for source in sources)
        self.fusion = Fusion(preset, classes)

    def class_layers(self) -> list[nn.Module]:
        return [self.fusion.classify[-1]]

    def forward(self, batch: TrainingBatch) -> tuple[Tensor, Tensor]:
        """Return the scores and the loss."""
        tokens = torch.stack(embed_present(self.branches, batch), dim=1)
        scores = self.fusion(tokens, batch.present)[0]
        loss = functional.cross_entropy(scores, batch.truth)
        if self.training and len(self.branches) > 1:
            # Learning from a random part of the sources too lets a verdict outlive a sensor.
            draws = (torch.rand_like(batch.present) + 1e-6) * batch.present
            kept = (draws > 0.6) | (draws == draws.amax(dim=1, keepdim=True))
            partial = self.fusion(tokens, kept.float())[0]
            loss = (loss + functional.cross_entropy(partial, batch.truth)) / 2
        return scores, loss
