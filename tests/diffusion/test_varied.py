from dataclasses import replace

import numpy as np
import pytest

from coilwatch.signals.sources import Kind
from coilwatch_lab.augmentation import alter


def copies(example, kind, count=60):
    random = np.random.default_rng(0)
    return np.stack(
        [alter(example, "varied", 0, random).window.signals[kind] for _ in range(count)]
    )


def with_vibration(example, signal):
    signals = {Kind.VIBRATION: signal.astype(np.float32)}
    return replace(example, window=replace(example.window, signals=signals))


def test_a_discharge_varies_severalfold_and_its_floor_stays(examples):
    arcing = next(one for one in examples if one.label == "arc")
    real = arcing.window.signals[Kind.ULTRASOUND]

    made = copies(arcing, Kind.ULTRASOUND)

    peaks = made.max(axis=(1, 2)) / real.max()
    assert peaks.min() < 0.5 < 2 < peaks.max()
    assert np.median(made, axis=(1, 2)) == pytest.approx(np.median(real), rel=0.2)


@pytest.mark.parametrize("size", [1e-6, 1, 1e5])
def test_a_line_of_hum_moves_by_about_2_db_over_a_background_of_any_level(examples, size):
    tone = size * np.sin(2 * np.pi * 32 * np.arange(2048) / 2048)[None]

    made = copies(with_vibration(examples[0], tone), Kind.VIBRATION)

    spectra = np.abs(np.fft.rfft(made[:, 0])) / (1024 * size)
    background = np.linalg.norm(np.delete(spectra, 32, axis=1), axis=1)
    assert made.dtype == np.float32
    assert 1.5 < np.std(20 * np.log10(spectra[:, 32])) < 2.8
    assert background.min() < 0.02 < 0.4 < background.max() < 0.85


def test_the_axes_of_a_sensor_keep_their_ratios_and_gravity_stays(examples):
    tone = np.sin(2 * np.pi * 32 * np.arange(2048) / 2048)
    axes = np.array([[1], [0.5], [0.8]]) * tone + [[0], [0], [9.8]]

    made = copies(with_vibration(examples[0], axes), Kind.VIBRATION)

    lines = np.abs(np.fft.rfft(made)[..., 32])
    assert np.median(lines / lines[:, :1], axis=0) == pytest.approx([1, 0.5, 0.8], abs=0.01)
    assert made[:, 2].mean(axis=1) == pytest.approx(9.8, rel=0.2)
    assert made[:, :2].mean(axis=2) == pytest.approx(0, abs=1e-5)


def test_flux_changes_only_by_the_errors_of_its_sensors(examples):
    real = np.fft.rfft(examples[0].window.signals[Kind.FLUX])[:, 8]

    changes = np.fft.rfft(copies(examples[0], Kind.FLUX))[..., 8] / real

    assert 0.01 < np.abs(changes / changes[:, :1] - 1).max() < 0.08
