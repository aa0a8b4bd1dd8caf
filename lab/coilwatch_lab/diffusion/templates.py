"""A window's timing apart from its spectrum, and new timing joined to a real window's spectrum.

A spectrum spans 60 dB, and the classifiers read all of it. A squared error sees only its loudest
bands, so a network that is trained for a minute fills the others with noise. Here the network
learns flattened windows, where what is left is when the impacts and bursts come. The spectrum, the
steady tones and the spread of an envelope's heights come from a real window, the template.

Every function takes and returns (windows, channels, POINTS).
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, special

from coilwatch.features.model_features import Floats, centred
from coilwatch.signals.recipe import POINTS
from coilwatch.signals.sources import Kind

Spectra = NDArray[np.complex64]

_TINY = 1e-30
_TONE = 12.0
"""Times the median power nearby. Noise gets there in one bin of 4,000."""
_NEARBY_BINS = 25
_DETAIL_BINS = 3.0
_TILT_BINS = 16.0
_RAMP = np.hanning(POINTS // 8).astype(np.float32)
_TAPER = np.insert(_RAMP, len(_RAMP) // 2, np.ones(POINTS - len(_RAMP)))
_SEAM_POINTS = 6
_NORMAL_SCORES = special.ndtri((np.arange(POINTS) + 0.5) / POINTS).astype(np.float32)


def timing(kind: Kind, signals: Floats) -> Floats:
    """Return the windows with a flattened spectrum and a variance of 1."""
    spectra = _spectra(kind, signals)
    tones = _tones(spectra)
    scale = np.where(tones, np.abs(spectra), _smoothed(spectra, tones, _DETAIL_BINS))
    # With half of the broad tilt left in, impacts still ring, and are easier to learn.
    tilt = np.sqrt(_smoothed(spectra, tones, _TILT_BINS))
    white: Floats = fft.irfft(spectra * tilt / (scale + _TINY))
    # A window's ends do not meet. Flattened, that jump would pass for the loudest impact of all.
    white[..., :_SEAM_POINTS] = white[..., 2 * _SEAM_POINTS : _SEAM_POINTS : -1]
    white[..., -_SEAM_POINTS:] = white[..., -_SEAM_POINTS - 1 : -2 * _SEAM_POINTS - 1 : -1]
    standard: Floats = centred(white) / (white.std(axis=2, keepdims=True) + _TINY)
    return standard


def apply_spectrum(kind: Kind, timings: Floats, templates: Floats) -> Floats:
    """Give each of `timings` the spectrum and the level of its template."""
    spectra, new = _spectra(kind, templates), fft.rfft(centred(timings))
    tones = _tones(spectra)
    # Only the broad tilt is taken out, so narrow bands vary by chance as real ones do.
    new /= _smoothed(new, np.zeros_like(tones), _TILT_BINS) + _TINY
    rest = fft.irfft(spectra * ~tones)
    shape = _smoothed(fft.rfft(rest * _TAPER), tones, _DETAIL_BINS)
    noise = fft.irfft(new * shape * ~tones)
    noise *= rest.std(axis=2, keepdims=True) / (noise.std(axis=2, keepdims=True) + _TINY)
    waves: Floats = noise + _aligned(spectra * tones, new)
    if kind.definition.demodulation:
        for wave, heights in zip(waves, np.sort(templates, axis=2), strict=True):
            wave[:] = [np.interp(w, _NORMAL_SCORES, h) for w, h in zip(wave, heights, strict=True)]
        return waves
    restored: Floats = waves + templates.mean(axis=2, keepdims=True)
    return restored


def _spectra(kind: Kind, signals: Floats) -> Spectra:
    """An envelope is taken by rank, since its bursts stand a hundred times above its floor."""
    if kind.definition.demodulation:
        signals = _NORMAL_SCORES[signals.argsort(axis=2).argsort(axis=2)]
    spectra: Spectra = fft.rfft(centred(signals))
    return spectra


def _tones(spectra: Spectra) -> NDArray[np.bool_]:
    power = np.abs(spectra) ** 2
    usual = ndimage.median_filter(power, _NEARBY_BINS, axes=2, mode="mirror")
    tones: NDArray[np.bool_] = power > _TONE * usual
    return tones


def _smoothed(spectra: Spectra, tones: NDArray[np.bool_], bins: float) -> Floats:
    """Return the RMS amplitude around each bin, of the bins that hold no tone."""
    power = ndimage.gaussian_filter1d(np.abs(spectra) ** 2 * ~tones, bins, mode="mirror")
    share = ndimage.gaussian_filter1d((~tones).astype(np.float32), bins, mode="mirror")
    amplitude: Floats = np.sqrt(power / (share + _TINY))
    return amplitude


def _aligned(tones: Spectra, new: Spectra) -> Floats:
    """Return the tones, all channels shifted together to where the new timing expects them."""
    match = fft.irfft(new * np.conj(tones) / (np.abs(tones) + _TINY)).sum(axis=1)
    pairs = zip(fft.irfft(tones), match.argmax(axis=1), strict=True)
    return np.stack([np.roll(wave, shift, axis=1) for wave, shift in pairs])
