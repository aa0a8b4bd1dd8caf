"""The classical peer: a spectrum, and linear discriminant analysis with shrinkage."""

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks.peers.sets import Fold
from coilwatch.features.model_features import Floats
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind
from coilwatch_lab.evaluation import Names

BANDS = 64


def classify(fold: Fold) -> Names:
    describe = line_phasors if fold.kind is Kind.FLUX else log_band_powers
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    named: Names = model.fit(describe(fold.training), fold.labels).predict(describe(fold.test))
    return named


def log_band_powers(signals: Floats) -> NDArray[np.float64]:
    power = np.abs(np.fft.rfft(signals.astype(float))[..., 1:]) ** 2
    bands: NDArray[np.float64] = power.reshape(len(signals), -1, POINTS // 2 // BANDS).mean(axis=2)
    return np.log(bands + 1e-12)


def line_phasors(signals: Floats) -> NDArray[np.float64]:
    """Return each channel's amplitude at the line frequency, and its phase against the first."""
    line = np.fft.rfft(signals * np.hanning(POINTS))[..., CYCLES]
    turns = np.exp(1j * np.angle(line[:, 1:] * line[:, :1].conj()))
    return np.concatenate([np.abs(line), turns.real, turns.imag], axis=1)
