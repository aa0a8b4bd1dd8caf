"""The shipped models, on healthy signals that are plain sums of sines and white noise."""

import numpy as np
import pytest

from coilwatch.baseline.recordings import learn
from coilwatch.baseline.reference import reference_of
from coilwatch.features.condition_indicators import measure
from coilwatch.models import decision
from coilwatch.models.bundle import SHIPPED
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import is_fault
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source

FLUX = Source(Kind.FLUX, 1600, tuple(Channel(p, "mT") for p in ("top", "middle", "bottom")))
HUM = Source(Kind.VIBRATION, 25_600, (Channel("z", "g"),))
ULTRASOUND = Source(Kind.ULTRASOUND, 48_000, (Channel("air", "Pa"),))


def burst(unit, rng):
    own, load, start = np.random.default_rng(unit), rng.uniform(0.4, 1), rng.uniform(0, 7)

    def angles(source):
        return start + 2 * np.pi * 50 * np.arange(source.rate_hz // 5) / source.rate_hz

    gains, lags = own.uniform(0.8, 1.2, (3, 1)) * [[3], [1], [3]], 0.03 * np.arange(3)[:, None]
    flux = load * gains * np.sin(angles(FLUX) + lags) + 0.02 * np.sin(3 * angles(FLUX))
    orders = np.arange(1, 11)
    lines = 0.02 * own.uniform(0.4, 1.5, 10) / orders**1.2 * rng.normal(1, 0.03, 10)
    lines[0] *= 0.4 + load**2
    hum = lines @ np.sin(np.outer(2 * orders, angles(HUM)) + own.uniform(0, 7, (10, 1)))
    signals = (FLUX, flux, 4e-3), (HUM, hum[None], 3e-4), (ULTRASOUND, np.zeros((1, 9600)), 2e-3)
    tracks = (Track.of(s, np.float32(rng.normal(clean, noise))) for s, clean, noise in signals)
    return Recording("plain", 50, {track.source.kind: track for track in tracks})


@pytest.fixture(scope="module")
def healthy():
    rng, windows, references = np.random.default_rng(0), [], []
    for unit in range(20):
        baseline = learn([burst(unit, rng) for _ in range(30)]).watch
        for window in (next(burst(unit, rng).windows()) for _ in range(10)):
            windows.append(window)
            references.append(reference_of(baseline, window.capture, measure(window)))
    return windows, references


def faults(model, healthy):
    said = Classifier(SHIPPED / model).classify(*healthy)
    return {prediction.label for prediction in said if is_fault(prediction.label)}


@pytest.mark.parametrize("model", ["gaf", "convnext"])
def test_no_fault_is_named(model, healthy):
    assert faults(model, healthy) == set()


def test_without_the_ultrasounds_veto_flux_and_hum_would_name_an_arc(healthy, monkeypatch):
    monkeypatch.setattr(decision, "_RULED_OUT_ODDS", np.inf)

    assert faults("gaf", healthy) == {"arc"}
