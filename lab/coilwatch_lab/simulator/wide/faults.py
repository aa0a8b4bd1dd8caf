"""Faults, drawn as widely as the units. Each is described by what it does to the signals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.state import check_choice, check_ranges
from coilwatch_lab.simulator.wide.disturbances import (
    Disturbance,
    ImpactTrain,
    draw_ring,
    log_uniform,
)
from coilwatch_lab.simulator.wide.operation import ORDERS, Phasors

_EVEN = (ORDERS % 2 == 0) & (ORDERS > 0)
_ODD = ORDERS % 2 == 1


@dataclass(frozen=True, eq=False)
class Effect:
    softening: float = 0.0
    core_gain: Floats | float = 1.0
    """On the core's lines, for all orders or for each."""
    winding_gain: float = 1.0
    lines: Phasors = field(default_factory=lambda: np.zeros(ORDERS.size, complex))
    """New lines that the voltage drives, in units of the healthy RMS."""
    load_lines: Phasors = field(default_factory=lambda: np.zeros(ORDERS.size, complex))
    """The same at rated load, for lines that go as the square of the current."""
    disturbances: tuple[Disturbance, ...] = ()
    flux_gains: Floats = field(default_factory=lambda: np.ones(3))
    """On the leakage flux at the top, middle and bottom."""
    fault_flux: Floats = field(default_factory=lambda: np.zeros(3))
    """At the same places, in phase with the voltage, over the leakage flux at rated load."""
    fault_current: float = 0.0
    """What phase A draws to feed the fault, per unit."""


@dataclass(frozen=True)
class Fault:
    label: str
    strength: float = 1.0
    """From 0, no fault at all, to 1, the fault in full."""
    seed: int = 0
    """Picks the fault's place and form, which stay the same at any strength."""

    def __post_init__(self) -> None:
        check_choice("fault", self.label, FAULTS)
        check_ranges(self, {"strength": (0, 1), "seed": (0, 2**63)})

    @property
    def effect(self) -> Effect:
        return _effect(self)


@lru_cache(maxsize=64)
def _effect(fault: Fault) -> Effect:
    rng = np.random.default_rng([fault.seed, FAULTS.index(fault.label)])
    return _EFFECTS[fault.label](fault.strength, rng)


def _comb(rng: np.random.Generator, orders: Floats, rms: float, reach: float) -> Phasors:
    """Return uneven lines at `orders` (a mask), of this RMS together, that fade above `reach`."""
    lines = orders * rng.normal(size=2 * ORDERS.size).view(complex) / (1 + (ORDERS / reach) ** 3)
    comb: Phasors = lines * rms * np.sqrt(2) / np.linalg.norm(lines)
    return comb


def _loose_winding(strength: float, rng: np.random.Generator) -> Effect:
    """Lost preload softens the winding, so it moves further, and no longer in proportion."""
    return Effect(
        softening=strength * rng.uniform(0.02, 0.1),
        winding_gain=1 + strength * log_uniform(rng, 0.5, 3),
        load_lines=_comb(rng, 1.0 * _EVEN, strength * log_uniform(rng, 0.4, 3), rng.uniform(4, 14)),
    )


def _loose_bolts(strength: float, rng: np.random.Generator) -> Effect:
    """A part lifts and lands on each swing or every other one, and its joint is softer."""
    peak = strength * log_uniform(rng, 0.7, 8)
    ring = draw_ring(rng, 400, 6_000)
    rattle = ImpactTrain(
        sizes={Kind.VIBRATION: peak, Kind.SOUND: peak, Kind.ULTRASOUND: peak / 3},
        rings={Kind.VIBRATION: ring, Kind.SOUND: ring, Kind.ULTRASOUND: draw_ring(rng, 15e3, 30e3)},
        per_half_cycle=rng.uniform(0.5, 1),
        phase_turns=rng.random(),
        jitter_turns=log_uniform(rng, 0.002, 0.04),
        other_half=rng.uniform(0, 1),
        scatter=rng.uniform(0.1, 0.5),
    )
    return Effect(
        softening=strength * rng.uniform(0, 0.06),
        lines=_comb(rng, 1.0 * _ODD, strength * log_uniform(rng, 0.05, 0.6), rng.uniform(3, 15)),
        disturbances=(rattle,),
    )


def _loose_core(strength: float, rng: np.random.Generator) -> Effect:
    """Laminations that have lost their clamping or varnish buzz, in a narrow band or a wide one."""
    octaves = np.log2(np.maximum(ORDERS, 1) / (2 * round(log_uniform(rng, 2, 12))))
    band = np.exp(-0.5 * (octaves / log_uniform(rng, 0.15, 2)) ** 2)
    return Effect(
        softening=strength * rng.uniform(0, 0.03),
        core_gain=1 + strength * log_uniform(rng, 1, 5) * band,
    )


def _short(heights: tuple[float, float], strength: float, rng: np.random.Generator) -> Effect:
    """Shorted turns carry a current that the voltage drives, at any load."""
    size = strength * log_uniform(rng, 0.15, 1.5)
    # The radial field of a loop changes sign across its plane, and fades away from it.
    above = (np.array([0.9, 0.5, 0.1]) - rng.uniform(*heights)) / 0.2
    return Effect(
        lines=_comb(rng, 1.0 * _EVEN, size * log_uniform(rng, 0.7, 2.5), rng.uniform(2, 4)),
        fault_flux=2 * size * above / (1 + above**2) ** 1.5,
        fault_current=0.1 * size,
    )


def _axial_deformation(strength: float, rng: np.random.Generator) -> Effect:
    """Turns that are out of line sit in a stronger radial field, at one end of the winding."""
    size = strength * log_uniform(rng, 0.08, 0.4)
    return Effect(
        softening=strength * rng.uniform(0.01, 0.06),
        winding_gain=1 + size * rng.uniform(2, 6),
        flux_gains=1 + size * np.array([1, -0.3, 0.1])[:: rng.choice([-1, 1])],
    )


def _arc(strength: float, rng: np.random.Generator) -> Effect:
    """Discharges strike as the voltage nears its peaks. Most of their sound is above hearing."""
    peak = strength * log_uniform(rng, 8, 150)
    crackle = draw_ring(rng, 3_000, 16_000)
    strikes = ImpactTrain(
        sizes={Kind.ULTRASOUND: peak, Kind.SOUND: peak / 30, Kind.VIBRATION: peak / 200},
        rings={
            Kind.ULTRASOUND: draw_ring(rng, 20e3, 45e3),
            Kind.SOUND: crackle,
            Kind.VIBRATION: crackle,
        },
        per_half_cycle=log_uniform(rng, 0.5, 12),
        phase_turns=rng.uniform(-0.15, 0.1),
        jitter_turns=rng.uniform(0.01, 0.06),
        other_half=rng.uniform(0, 1),
        scatter=rng.uniform(0.2, 0.7),
    )
    return Effect(disturbances=(strikes,))


_EFFECTS: Mapping[str, Callable[[float, np.random.Generator], Effect]] = {
    "loose_winding": _loose_winding,
    "loose_bolts": _loose_bolts,
    "loose_core": _loose_core,
    "short_middle": partial(_short, (0.35, 0.65)),
    "short_lower": partial(_short, (0.05, 0.3)),
    "axial_deformation": _axial_deformation,
    "arc": _arc,
}
FAULTS = tuple(_EFFECTS)
NO_EFFECT = Effect()
