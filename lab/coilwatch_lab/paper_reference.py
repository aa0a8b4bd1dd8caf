"""Both papers as a careful reader would write them: full fields, a resize, and eager torch.

Nothing is made slow on purpose. It is all float32, with no autograd, fields from outer products,
and filters designed once. It stops at the two labels: it pays for no decoding, no baseline and no
alarm. Its weights are untrained, which changes no cost.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import numpy as np
import torch
from scipy import signal
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from coilwatch.features.model_features import Floats
from coilwatch.kinds import ultrasound
from coilwatch.signals.recipe import CYCLES, GUARD_CYCLES, POINTS
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.networks.convnext import ConvNeXt
from coilwatch_lab.networks.layers import TrainingBatch, embed_present
from coilwatch_lab.presets import PRESETS

_KINDS = (Kind.FLUX, Kind.VIBRATION, Kind.ULTRASOUND)
PIXELS = 64
_GAF_CLASSES, _CONVNEXT_CLASSES = 4, 5
_GUARD_POINTS = GUARD_CYCLES * POINTS // CYCLES


class Papers:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        self.cnns = [_cnn().eval() for _ in ("GASF", "GADF")]
        features = np.random.default_rng(0).normal(size=(8, 512))
        # The cheapest of the paper's five heads.
        self._head = LogisticRegression().fit(features, np.arange(8) % _GAF_CLASSES)
        levels = [np.ones((2, 1), np.float32)] * len(_KINDS)
        preset = PRESETS["convnext", "paper"]
        self.convnext = ConvNeXt(preset, [3, 1, 1], levels, _CONVNEXT_CLASSES).eval()

    @torch.inference_mode()
    def judge(self, bursts: Sequence[Recording]) -> list[tuple[int, int]]:
        """Return each burst's class by the GAF paper, and by the ConvNeXt-1D paper."""
        windows = {
            kind: np.stack([cut(burst.tracks[kind], burst.line_hz) for burst in bursts])
            for kind in _KINDS
        }
        by_gaf = self._by_gaf(windows[Kind.VIBRATION][:, 0])
        return list(zip(by_gaf, self._by_convnext(list(windows.values())), strict=True))

    def _by_gaf(self, vibrations: Floats) -> list[int]:
        both = torch.stack([images(series) for series in vibrations])
        colours = [both[:, field, None].repeat(1, 3, 1, 1) for field in range(2)]
        features = torch.cat([cnn(rgb) for cnn, rgb in zip(self.cnns, colours, strict=True)], 1)
        return list(self._head.predict(features.numpy()))

    def _by_convnext(self, sources: list[Floats]) -> list[int]:
        waves = [torch.from_numpy(source) for source in sources]
        levels = [wave.std(dim=(1, 2), keepdim=True) for wave in waves]
        views = [wave / level for wave, level in zip(waves, levels, strict=True)]
        present = torch.ones(len(waves[0]), len(waves))
        batch = TrainingBatch(
            views, [level[:, 0].log() for level in levels], present, torch.empty(0)
        )
        tokens = torch.stack(embed_present(self.convnext.branches, batch), 1)
        scores, _, _ = self.convnext.fusion(tokens, present)
        return list(scores.argmax(dim=1).tolist())


def cut(track: Track, line_hz: float) -> Floats:
    """Return (channels, POINTS) of a burst; for ultrasound, of its envelope."""
    samples, rate_hz = track.read(0, track.length), track.source.rate_hz
    if track.source.kind is Kind.ULTRASOUND:
        samples = np.abs(signal.sosfilt(_band_pass(rate_hz), samples))
    up, down, taps = _resampler(rate_hz, line_hz)
    points: Floats = signal.resample_poly(samples, up, down, axis=1, window=taps)
    return points[:, _GUARD_POINTS : _GUARD_POINTS + POINTS]


def images(series: Floats) -> Tensor:
    """Return the GASF and the GADF, each built at full size and then resized."""
    low, high = series.min(), series.max()
    cos = np.clip((2 * series - high - low) / (high - low), -1, 1)
    sin = np.sqrt(1 - cos**2)
    fields = np.outer(cos, cos) - np.outer(sin, sin), np.outer(sin, cos) - np.outer(cos, sin)
    resized = (
        functional.interpolate(torch.from_numpy(field)[None, None], PIXELS, mode="area")[0]
        for field in fields
    )
    return torch.cat(list(resized))


def _cnn() -> nn.Sequential:
    layers: list[nn.Module] = []
    for width_in, width_out in (3, 32), (32, 64), (64, 128):
        layers += [nn.Conv2d(width_in, width_out, 3), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * 6 * 6, 256), nn.ReLU())


@cache
def _band_pass(rate_hz: float) -> Floats:
    sections: Floats = signal.butter(4, ultrasound.BAND_HZ, "bandpass", fs=rate_hz, output="sos")
    return sections.astype(np.float32)


@cache
def _resampler(rate_hz: float, line_hz: float) -> tuple[int, int, Floats]:
    up, down = Fraction(round(POINTS * line_hz / CYCLES), round(rate_hz)).as_integer_ratio()
    taps = signal.firwin(20 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 5.0))
    return up, down, taps.astype(np.float32)
