"""A plain hum that shares nothing with either simulator. Its strongest line is 6f."""

import numpy as np

from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Channel, Kind, Source

LINES = {2: 0.5, 4: 0.6, 6: 1.0, 8: 0.5, 10: 0.3, 12: 0.2, 14: 0.1, 16: 0.05, 20: 0.03, 26: 0.02}
ODD = {order - 1: size / 2 for order, size in LINES.items()}


def hum(seed, gains=None, added=None, rate_hz=6_400, seconds=0.2, pace=1.0, noise=0.02, impacts=0):
    """Return samples whose lines wander by 7%. `gains` multiply lines, and `added` are new ones."""
    rng = np.random.default_rng(seed)
    turns = 50 * pace * np.arange(round(seconds * rate_hz)) / rate_hz + rng.random()
    lines = {n: size * (gains or {}).get(n, 1) for n, size in LINES.items()} | (added or {})
    wave = rng.normal(0, noise, len(turns))
    for order, size in lines.items():
        if order * 50 * pace < rate_hz / 2:
            wave += size * rng.lognormal(0, 0.07) * np.sin(2 * np.pi * order * turns + order**2)
    if impacts:
        strikes = (np.arange(0, turns[-1], 0.5) + rng.normal(0, 0.01, 1 + int(2 * turns[-1]))) / 50
        ages = np.maximum(turns[:, None] / 50 - strikes, 0)
        ringing = np.exp(-ages / 1e-3) * np.sin(2 * np.pi * 0.35 * rate_hz * ages)
        wave += impacts * ringing.sum(axis=1)
    return wave


def recorded(*rows, kind=Kind.VIBRATION, rate_hz=6_400, names=None):
    channels = tuple(Channel(name) for name in names or [""] * len(rows))
    return Recording("hum", 50.0, {kind: Track.of(Source(kind, rate_hz, channels), np.array(rows))})
