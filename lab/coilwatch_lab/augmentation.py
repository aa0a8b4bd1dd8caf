"""Altered copies of real windows, which fill up the classes that have few."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch.features.model_features import Floats, centred, rms
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example

FILLED_CLASS = 128
_GAIN_SPREAD = 0.05
_STRENGTH_SPREAD = 0.7
"""Of a discharge, as the standard deviation of a logarithm: about half to double."""
_SENSOR_GAIN_SPREAD = 0.014
"""The error of the paper's flux sensors."""
_SENSOR_PHASE_SPREAD_RAD = np.deg2rad(0.5)
_RESPONSE_SPREAD = 0.25
"""Of a band of hum, as the standard deviation of a logarithm: about 2 dB."""
_BACKGROUND_SPREAD = 1.5
_BACKGROUND_LEVELS = 0.01, 0.7
"""The least and the most background, over the hum's RMS."""
_ORDERS = np.arange(POINTS // 2 + 1) / CYCLES
_KNOTS = np.geomspace(1, _ORDERS[-1], 15)
"""Half an octave apart, in harmonics of the line."""


def augment(
    examples: Sequence[Example], method: str, noise_level: float, seed: int
) -> list[Example]:
    """Return the copies that bring each class to FILLED_CLASS windows, marked as generated."""
    if method == "none":
        return []
    random = np.random.default_rng(seed)
    classes: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        classes[example.label].append(example)
    return [
        alter(members[place % len(members)], method, noise_level, random)
        for members in classes.values()
        for place in range(FILLED_CLASS - len(members))
    ]


def alter(
    example: Example, method: str, noise_level: float, random: np.random.Generator
) -> Example:
    shift, gain = 0, 1.0
    if method == "varied":
        signals = {kind: _vary(kind, one, random) for kind, one in example.window.signals.items()}
        example = replace(example, window=replace(example.window, signals=signals))
    if method != "noise":
        # One shift for all the sources keeps them in phase with each other.
        shift, gain = int(random.integers(POINTS)), random.lognormal(0, _GAIN_SPREAD)
        noise_level *= random.random()
    signals = {}
    for kind, signal in example.window.signals.items():
        noise = random.standard_normal(signal.shape, np.float32) * rms(signal[None])[0]
        signals[kind] = (np.roll(signal, shift, axis=1) + noise_level * noise) * gain
    return replace(example, window=replace(example.window, signals=signals), generated=True)


def _vary(kind: Kind, signal: Floats, random: np.random.Generator) -> Floats:
    if kind.definition.peaks_per_cycle == 1:
        return with_sensor_errors(signal, random)
    if kind.definition.demodulation:
        return _with_other_strength(signal, random)
    return _with_other_response(signal, random) + _background(signal, random)


def with_sensor_errors(waves: Floats, random: np.random.Generator) -> Floats:
    """Return flux or current with an error of gain and phase in each channel."""
    each = len(waves), 1
    gains = random.lognormal(0, _SENSOR_GAIN_SPREAD, each)
    lags_rad = random.normal(0, _SENSOR_PHASE_SPREAD_RAD, each)
    return _filtered(waves, gains * np.exp(-1j * _ORDERS * lags_rad))


def _with_other_strength(envelope: Floats, random: np.random.Generator) -> Floats:
    """Scale what rises above the median. One discharge is several times as strong as the next."""
    floor = np.minimum(envelope, np.median(envelope, axis=1, keepdims=True))
    scaled: Floats = floor + (envelope - floor) * random.lognormal(0, _STRENGTH_SPREAD)
    return scaled


def _with_other_response(hum: Floats, random: np.random.Generator) -> Floats:
    """Load and temperature raise some bands of a hum, and lower others."""
    return _filtered(hum, _random_response(_RESPONSE_SPREAD, random))


def _background(hum: Floats, random: np.random.Generator) -> Floats:
    """Return noise of any colour, such as rain or other plant adds."""
    white = random.standard_normal(hum.shape, np.float32)
    noise = centred(_filtered(white, _random_response(_BACKGROUND_SPREAD, random))[None])
    level = float(np.exp(random.uniform(*np.log(_BACKGROUND_LEVELS))))
    scaled: Floats = (noise * level * rms(hum[None]) / rms(noise))[0]
    return scaled


def _random_response(spread: float, random: np.random.Generator) -> NDArray[np.float64]:
    """Return a smooth gain for each bin. It is 1 at DC, which holds gravity."""
    return np.exp(np.interp(_ORDERS, _KNOTS, random.normal(0, spread, len(_KNOTS))) * (_ORDERS > 0))


def _filtered(signal: Floats, gains: NDArray[np.inexact]) -> Floats:
    return np.asarray(fft.irfft(fft.rfft(signal) * gains), np.float32)
