"""Signals that are added to the hum: impacts, tones and noise. Faults and surroundings make them.

Sizes are in units of the healthy signal's RMS, for each kind of sensor that the disturbance
reaches, so the same one can be added to a simulated recording or to a real one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Protocol

import numpy as np
from scipy import fft

from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.impacts import pulse_train
from coilwatch_lab.simulator.supply import Phasors
from coilwatch_lab.simulator.wide.stretches import by_stretches

_TIMING_HZ = 25_600
"""Impacts are placed at least this finely, so that a low sample rate adds no jitter."""


@dataclass(frozen=True)
class Sampling:
    """The samples to fill, in true time: a sensor's clock error is already in `rate_hz`."""

    rate_hz: float
    length: int
    line_hz: float
    start_turns: float
    """The line's phase at the recording's first sample, in cycles."""
    first: int = 0
    """Where a stretch starts in its recording."""

    @property
    def seconds(self) -> float:
        return self.length / self.rate_hz

    @property
    def times(self) -> Floats:
        return np.arange(self.first, self.first + self.length) / self.rate_hz

    @property
    def turns(self) -> Floats:
        return self.start_turns + self.line_hz * self.times

    @property
    def bins_hz(self) -> Floats:
        return np.arange(self.length // 2 + 1) / self.seconds

    def fill(self, compute: Callable[["Sampling"], Floats]) -> Floats:
        """Return the samples that `compute` gives for one stretch after another."""

        def of_part(part: slice) -> Floats:
            first, length = self.first + part.start, part.stop - part.start
            return compute(replace(self, first=first, length=length))

        return by_stretches(of_part, self.length)

    def spectrum(self, compute: Callable[[slice, Floats], Phasors]) -> Phasors:
        """Return the bins that `compute` gives for each stretch of them and its frequencies."""
        return by_stretches(
            lambda part: compute(part, np.arange(part.start, part.stop) / self.seconds),
            self.length // 2 + 1,
        )


class Disturbance(Protocol):
    @property
    def sizes(self) -> Mapping[Kind, float]:
        """Its size at each kind of sensor that it reaches, over the healthy RMS there."""

    def waveform(self, kind: Kind, sampling: Sampling, rng: np.random.Generator) -> Floats:
        """Return `sampling.length` samples at size 1, with nothing above half the sample rate."""


@dataclass(frozen=True)
class Ring:
    """The decaying oscillation that one impact sets off."""

    hz: tuple[float, ...]
    decay_s: float

    def excite(self, times: Floats, peaks: Floats, sampling: Sampling) -> Floats:
        rung: Floats = fft.irfft(self._spectrum(times, peaks, sampling), sampling.length)
        return rung

    def _spectrum(self, times: Floats, peaks: Floats, sampling: Sampling) -> Phasors:
        finer = ceil(_TIMING_HZ / sampling.rate_hz)
        train = fft.rfft(
            pulse_train(times, peaks, finer * sampling.rate_hz, finer * sampling.length)
        )

        def rung(part: slice, hz: Floats) -> Phasors:
            s = 2j * np.pi * hz
            poles = (s + 1 / self.decay_s) ** 2 + (2 * np.pi * np.array(self.hz)[:, None]) ** 2
            response = sampling.rate_hz * (s / poles).mean(axis=0)
            bins: Phasors = train[part] * response
            return bins

        return sampling.spectrum(rung)


@dataclass(frozen=True)
class ImpactTrain:
    """Impacts that come in each half cycle of the line. A size is the peak of a typical one."""

    sizes: Mapping[Kind, float]
    rings: Mapping[Kind, Ring]
    per_half_cycle: float
    """The mean count. Up to 1 it is the chance of a single impact."""
    phase_turns: float = 0.0
    jitter_turns: float = 1.0
    """Standard deviation of the phase. From about 0.3 the impacts fall at random, as rain does."""
    other_half: float = 1.0
    """The size in the negative half cycle, over that in the positive."""
    scatter: float = 0.3
    """Standard deviation of the logarithm of an impact's size."""

    def waveform(self, kind: Kind, sampling: Sampling, rng: np.random.Generator) -> Floats:
        halves = np.arange(-8, 2 * sampling.seconds * sampling.line_hz + 10)
        if self.per_half_cycle <= 1:
            halves = halves[rng.random(halves.size) < self.per_half_cycle]
        else:
            halves = np.repeat(halves, rng.poisson(self.per_half_cycle, halves.size))
        turns = halves / 2 + rng.normal(self.phase_turns, self.jitter_turns, halves.size)
        peaks = np.where(halves % 2, self.other_half, 1) * rng.lognormal(
            0, self.scatter, turns.size
        )
        times = (turns - sampling.start_turns) / sampling.line_hz
        return self.rings[kind].excite(times, peaks, sampling)


@dataclass(frozen=True)
class Tones:
    """Steady tones that are not locked to the line. A size is their RMS together."""

    sizes: Mapping[Kind, float]
    hz: tuple[float, ...]

    def waveform(self, kind: Kind, sampling: Sampling, rng: np.random.Generator) -> Floats:
        hz = np.array([hz for hz in self.hz if hz < sampling.rate_hz / 2])
        start_turns = rng.random((hz.size, 1))

        def tones(stretch: Sampling) -> Floats:
            turns = np.outer(hz, stretch.times) + start_turns
            summed: Floats = np.sin(2 * np.pi * turns).sum(axis=0) * np.sqrt(2 / len(self.hz))
            return summed

        return sampling.fill(tones)


@dataclass(frozen=True)
class Noise:
    """Noise that is flat up to a corner and falls above it. A size is its RMS up to 96 kHz."""

    sizes: Mapping[Kind, float]
    corner_hz: float
    order: float = 1.0
    """It falls by 6 dB an octave for each."""

    def waveform(self, kind: Kind, sampling: Sampling, rng: np.random.Generator) -> Floats:
        grid = np.geomspace(1, 96_000, 48)
        whole = np.trapezoid(self._density(grid), grid)

        def coloured(_: slice, hz: Floats) -> Phasors:
            power = self._density(hz) / (whole * sampling.seconds)
            bins: Phasors = rng.standard_normal(2 * hz.size).view(complex) * np.sqrt(power) / 2
            return bins

        noise: Floats = fft.irfft(sampling.spectrum(coloured), sampling.length, norm="forward")
        return noise

    def _density(self, hz: Floats) -> Floats:
        return 1 / (1 + (hz / self.corner_hz) ** (2 * self.order))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def draw_ring(rng: np.random.Generator, low_hz: float, high_hz: float) -> Ring:
    """Return three modes within the band, which ring for 2 to 20 of their own cycles."""
    hz = tuple(log_uniform(rng, low_hz, high_hz) for _ in range(3))
    return Ring(hz, log_uniform(rng, 2, 20) / float(np.median(hz)))
