"""Healthy events that are kept for testing. Neither tune nor train on them."""

from dataclasses import replace

import numpy as np

from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.wide.disturbances import (
    ImpactTrain,
    Noise,
    Tones,
    draw_ring,
    log_uniform,
)
from coilwatch_lab.simulator.wide.life import draw_harmonics
from coilwatch_lab.simulator.wide.operation import Operation


def _paralleling(usual: Operation, rng: np.random.Generator) -> Operation:
    """A second unit takes about half the load, and a reactive current circulates between them."""
    current = usual.load * rng.uniform(0.4, 0.6) * np.exp(-1j * usual.lag) + 1j * rng.uniform(
        -0.1, 0.1
    )
    return replace(
        usual,
        load=float(abs(current)),
        lag=float(-np.angle(current)),
        voltage=usual.voltage + 0.01 * usual.load,
        temperature=usual.ambient + 0.6 * (usual.temperature - usual.ambient),
        neighbour=True,
    )


def _low_power_factor(usual: Operation, rng: np.random.Generator) -> Operation:
    return replace(usual, lag=float(np.arccos(rng.uniform(0.5, 0.75))))


def _third_harmonic_load(usual: Operation, rng: np.random.Generator) -> Operation:
    """Single-phase rectifiers, as in offices and lighting."""
    third = rng.uniform(0.15, 0.4)
    shares = {3: third, 5: third / 2, 7: third / 4, 9: third / 8}
    return replace(usual, current_harmonics=draw_harmonics(rng, shares))


def _tap_change(usual: Operation, rng: np.random.Generator) -> Operation:
    """The supply moves by one step of 2.5%, and stays there."""
    return replace(usual, voltage=usual.voltage + float(rng.choice([-0.025, 0.025])))


def _capacitor_bank(usual: Operation, rng: np.random.Generator) -> Operation:
    """It corrects the power factor, lifts the voltage, and resonates near the 5th harmonic."""
    return replace(
        usual,
        lag=rng.uniform(-0.25, 0.05),
        voltage=usual.voltage + rng.uniform(0.005, 0.02),
        voltage_harmonics=draw_harmonics(rng, {5: 0.035, 7: 0.02}),
    )


def _frequency_dip(usual: Operation, rng: np.random.Generator) -> Operation:
    """The site runs on a generator, or the grid has lost one."""
    return replace(usual, line_offset_hz=-rng.uniform(0.2, 0.5))


def _rain(usual: Operation, rng: np.random.Generator) -> Operation:
    size, ring = log_uniform(rng, 0.1, 1), draw_ring(rng, 800, 8_000)
    drops = ImpactTrain(
        sizes={Kind.VIBRATION: size / 3, Kind.SOUND: size, Kind.ULTRASOUND: 8 * size},
        rings={Kind.VIBRATION: ring, Kind.SOUND: ring, Kind.ULTRASOUND: draw_ring(rng, 15e3, 40e3)},
        per_half_cycle=log_uniform(rng, 0.5, 8),
        scatter=0.7,
    )
    return replace(usual, disturbances=(*usual.disturbances, drops))


def _machinery(usual: Operation, rng: np.random.Generator) -> Operation:
    """A compressor nearby, whose induction motor slips 1 to 4% behind 25 or 30 turns a second."""
    shaft_hz = rng.choice([25, 30]) * rng.uniform(0.96, 0.99)
    size = log_uniform(rng, 0.1, 0.7)
    sizes = {Kind.VIBRATION: size / 2, Kind.SOUND: size}
    tones = Tones(sizes, tuple(shaft_hz * order for order in (1, 2, 3, 4, 6)))
    return replace(usual, disturbances=(*usual.disturbances, tones, Noise(sizes, 200)))


CHANGES = {
    "paralleling": _paralleling,
    "low_power_factor": _low_power_factor,
    "third_harmonic_load": _third_harmonic_load,
    "tap_change": _tap_change,
    "capacitor_bank": _capacitor_bank,
    "frequency_dip": _frequency_dip,
    "rain": _rain,
    "machinery": _machinery,
}
