"""How a unit is running, in physical quantities, and the flux and currents that follow."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.state import check_ranges
from coilwatch_lab.simulator.wide.disturbances import Disturbance

Phasors = NDArray[np.complex128]
"""Peak amplitudes. The last axis is the harmonic's order, from 0."""

ORDERS = np.arange(129)
START_S = 1_767_225_600
"""The first instant of 2026, where simulated lives begin."""
_CYCLE_POINTS = 512
_PHASE_SHIFTS = np.exp(-2j * np.pi / 3 * np.outer(np.arange(3), ORDERS))
_RANGES = {
    "load": (0, 2),
    "voltage": (0.8, 1.2),
    "temperature": (-50, 250),
    "ambient": (-50, 70),
    "time_s": (1, 4e9),
}


@dataclass(frozen=True)
class Operation:
    time_s: float = START_S
    """Since 1970."""
    load: float = 0.6
    """Mean of the phases' fundamental currents, per unit of the rating."""
    voltage: float = 1.0
    """Per unit of the tap in use."""
    lag: float = 0.35
    """Of the current behind the voltage, in radians. Beyond ±π/2 the power flows backwards."""
    temperature: float = 60.0
    """Of the windings, in °C."""
    ambient: float = 20.0
    unbalance: tuple[float, ...] = (1.0, 1.0, 1.0)
    """Each phase's current over the mean."""
    current_harmonics: Mapping[int, complex] = field(default_factory=dict)
    """By order, as shares of the fundamental."""
    voltage_harmonics: Mapping[int, complex] = field(default_factory=dict)
    dc_bias: float = 0.0
    """Offset of the core's flux, per unit of its rated peak."""
    line_offset_hz: float = 0.0
    neighbour: bool = False
    """Whether the unit next to this one is energised."""
    tilt_deg: float = 0.0
    """How far the accelerometers have been turned since they were fitted."""
    disturbances: tuple[Disturbance, ...] = ()

    def __post_init__(self) -> None:
        check_ranges(self, _RANGES)


@dataclass(frozen=True, eq=False)
class Drive:
    """What shakes a unit. Both arrays are (3 phases, orders), per unit, with the voltage of the
    first phase at its positive peak at angle 0."""

    flux: Phasors
    current: Phasors
    hz: float
    time_s: float


def drive_of(operation: Operation, line_hz: float, reactance: float) -> Drive:
    """Return the flux and currents. `reactance` lies between supply and core, per unit."""
    turn = np.exp(-1j * operation.lag * ORDERS)
    loads = operation.load * np.array(operation.unbalance)[:, None]
    current = loads * _series(operation.current_harmonics) * turn * _PHASE_SHIFTS
    voltage = operation.voltage * _series(operation.voltage_harmonics) * _PHASE_SHIFTS
    # Flux is the integral of the voltage, less the drop across the leakage reactance.
    flux = voltage / (1j * np.maximum(ORDERS, 1)) - reactance * current
    flux[:, 0] = operation.dc_bias
    return Drive(flux, current, line_hz + operation.line_offset_hz, operation.time_s)


def _series(harmonics: Mapping[int, complex]) -> Phasors:
    series = np.zeros(ORDERS.size, complex)
    series[[1, *harmonics]] = [1, *harmonics.values()]
    return series


def cycle_of(phasors: Phasors, points: int = _CYCLE_POINTS) -> Floats:
    """Return one cycle of the waveform that has these harmonics."""
    halved = phasors / 2
    halved[..., 0] = phasors[..., 0]
    cycle: Floats = fft.irfft(halved, points, norm="forward")
    return cycle


def phasors_of(cycle: Floats) -> Phasors:
    """Return the harmonics of one cycle, without its mean."""
    phasors: Phasors = 2 * fft.rfft(cycle, norm="forward")[..., : ORDERS.size]
    phasors[..., 0] = 0
    return phasors
