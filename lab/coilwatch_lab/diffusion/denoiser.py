"""What the U-Net is asked to predict, and how that becomes an estimate of the clean signal."""

import torch
from torch import Tensor, nn

from coilwatch_lab.diffusion.designs import Design
from coilwatch_lab.diffusion.process import cosine_process
from coilwatch_lab.diffusion.unet import UNet

_VARIANCE_WEIGHT = 0.5


class Denoiser(nn.Module):
    """For signals with a variance near 1, none of whose points exceeds `peak`."""

    def __init__(
        self, design: Design, channels: int, classes: int, peak: float, given: int = 0
    ) -> None:
        super().__init__()
        self.design, self.channels, self.peak = design, channels, peak
        self.process = cosine_process(design.blur, points=design.points)
        self.network = UNet(design.widths, design.patch, channels, classes, given)

    def loss(
        self, clean: Tensor, labels: Tensor, references: Tensor, steps: Tensor, noise: Tensor
    ) -> Tensor:
        size, signal, level = self._shares(steps, clean)
        noisy = self.process.corrupt(clean, steps, noise) / size
        prediction, log_variance = self.network(noisy, level, labels, references)
        if self.design.target == "noise":
            return nn.functional.mse_loss(prediction, noise)
        errors: Tensor = (prediction - (signal * noise - level * clean)) ** 2
        # Detached, or the network could excuse its errors instead of mending them.
        surprise: Tensor = errors.detach() / log_variance.exp() + log_variance - 1
        return errors.mean() + _VARIANCE_WEIGHT * surprise.mean()

    def estimate(
        self, noisy: Tensor, step: int, labels: Tensor, references: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the mean and the variance of x_0."""
        device = self.network.frequencies.device
        x = noisy.to(device)
        size, signal, level = self._shares(torch.tensor([step]), x)
        x = x / size
        told = level.expand(len(x), 1, -1), labels.to(device), references.to(device)
        prediction, log_variance = self.network(x, *told)
        if self.design.target == "noise":
            mean, doubt = (x - level * prediction) / signal, torch.zeros_like(x)
        else:
            mean, doubt = signal * x - level * prediction, level**2 * log_variance.exp()
        return mean.clamp(-self.peak, self.peak).cpu(), doubt.clamp(max=self.peak**2).cpu()

    @torch.no_grad()
    def sample(self, labels: Tensor, references: Tensor, random: torch.Generator) -> Tensor:
        """Return (windows, channels, points), one for each label."""
        shape = len(labels), self.channels, len(self.process.window)
        return self.process.sample(
            lambda x, step: self.estimate(x, step, labels, references),
            shape,
            self.design.sampling_steps,
            random,
        )

    def _shares(self, steps: Tensor, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the amplitude of x_t, which the blur lowers, and signal and noise over it."""
        gain, variance = self.process.gains[steps, None], self.process.variances[steps, None]
        size = (gain**2 + variance).sqrt()
        return size.to(like), (gain / size).to(like), (variance.sqrt() / size).to(like)
