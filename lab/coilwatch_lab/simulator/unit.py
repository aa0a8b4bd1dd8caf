"""One transformer of the family, with its site and its sensors. A seed fixes all of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.signals.recipe import DEFAULT_LINE_HZ, check_line_hz
from coilwatch.signals.sources import Source
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.layout import DEFAULT_LAYOUT, Layout
from coilwatch_lab.simulator.structure import Structure, draw_structure
from coilwatch_lab.simulator.windings import Windings, draw_windings


@dataclass(frozen=True, eq=False)
class RigSite:
    lag: float
    """Of the load current behind the voltage, in radians."""
    distortion: Floats
    """(2, 3): sines and cosines of the 3rd, 5th and 7th harmonics in the usual load."""
    floor_noise: float
    """Of the building, as a force on the structure."""
    stray_hum: float
    """mT from other plant, which is there when the unit is off too."""
    air_noise: float
    """Pa RMS within the ultrasonic band."""
    fan_speed: float
    """Turns of a cooling fan for each cycle of the line."""


@dataclass(frozen=True, eq=False)
class RigSensors:
    flux_gains: Floats
    flux_crosstalk: Floats
    """(3,): mT from the next phase's winding, at its rated current."""
    flux_noise: float
    """mT RMS."""
    vibration_noise: float
    """m/s² RMS."""
    microphone_gain: float
    microphone_hz: float
    """Where it rings."""
    echo_s: float
    """How long the enclosure takes to lose 63% of a burst's power."""


@dataclass(frozen=True, eq=False)
class Unit:
    seed: int
    line_hz: float
    layout: Layout
    sources: tuple[Source, ...]
    watched_phase: int
    """The phase that carries the flux sensors, and any fault of a winding."""
    windings: Windings
    structure: Structure
    site: RigSite
    sensors: RigSensors
    saturation: float
    """The flux at which the core saturates, per unit of the rated peak."""
    magnetostriction: float
    winding_force: float
    inrush_decay_s: float
    fault_sites: Mapping[str, float]
    """Where each fault between turns would be, as a share of the winding's height."""
    short_current: float
    """In the shorted turns at severity 1, per unit of the rated current."""
    arc_pressure: float
    """Pa RMS at the start of a typical burst, at severity 1."""

    @property
    def name(self) -> str:
        return f"unit-{self.seed:03d}"


def check_seed(seed: int) -> None:
    if seed < 0:
        raise BadInputError(f"the seed is {seed}; it must be 0 or more")


def make_unit(seed: int, line_hz: float = DEFAULT_LINE_HZ, layout: Layout = DEFAULT_LAYOUT) -> Unit:
    """Return the unit of this seed. It is the same transformer on any grid, with any sensors."""
    check_seed(seed)
    check_line_hz(line_hz)
    rng = np.random.default_rng(seed)
    watched_phase = int(rng.integers(3))
    return Unit(
        seed=seed,
        line_hz=line_hz,
        layout=layout,
        sources=layout.sources(watched_phase),
        watched_phase=watched_phase,
        windings=draw_windings(rng),
        structure=draw_structure(rng),
        site=_draw_site(rng),
        sensors=_draw_sensors(rng),
        saturation=rng.uniform(1.18, 1.26),
        magnetostriction=0.25 * rng.lognormal(0, 0.12),
        winding_force=0.7 * rng.lognormal(0, 0.05),
        inrush_decay_s=rng.uniform(0.4, 0.8),
        fault_sites={
            "short_middle": rng.uniform(0.42, 0.55),
            "short_lower": rng.uniform(0.10, 0.25),
            "arc": rng.uniform(0.1, 0.9),
        },
        short_current=rng.uniform(12, 18),
        arc_pressure=0.08 * rng.lognormal(0, 0.4),
    )


def _draw_site(rng: np.random.Generator) -> RigSite:
    return RigSite(
        lag=np.arccos(rng.uniform(0.85, 0.97)),
        distortion=rng.normal(0, [0.005, 0.015, 0.008], (2, 3)),
        floor_noise=0.001 * rng.lognormal(0, 0.4),
        stray_hum=rng.uniform(0.001, 0.01),
        air_noise=0.002 * rng.lognormal(0, 0.3),
        fan_speed=rng.uniform(0.46, 0.49),
    )


def _draw_sensors(rng: np.random.Generator) -> RigSensors:
    return RigSensors(
        flux_gains=rng.normal(1, 0.014, 3),
        flux_crosstalk=rng.normal([0.06, 0.0, -0.06], 0.02),
        flux_noise=0.015 * rng.lognormal(0, 0.3),
        vibration_noise=0.002 * rng.lognormal(0, 0.3),
        microphone_gain=rng.lognormal(0, 0.12),
        microphone_hz=rng.uniform(36_000, 44_000),
        echo_s=rng.uniform(0.0003, 0.0007),
    )
