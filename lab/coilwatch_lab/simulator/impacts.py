"""Short, sharp sources: when each strikes, and how hard. The frame and the air both carry them."""

from dataclasses import dataclass

import numpy as np

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.supply import ARC_STRIKES_AT, Supply, begun
from coilwatch_lab.simulator.unit import Unit

_SWITCH_KNOCKS_S = {
    "tap_change": (0.03, 0.07, 0.085),
    "inrush": (0.0,),
    "switching_off": (0.0,),
}


@dataclass(frozen=True, eq=False)
class Impacts:
    times: Floats
    forces: Floats
    """On the structure; about the m/s² of the first swing."""
    pressures: Floats
    """At the microphone: Pa RMS at the start of the burst."""


def draw_impacts(unit: Unit, supply: Supply, rng: np.random.Generator) -> Impacts:
    state = supply.state
    found = [np.empty((3, 0))]
    if severity := state.severity_of("arc"):
        found.append(_arc(unit, supply, severity, rng))
    if severity := state.severity_of("loose_bolts"):
        found.append(_rattle(supply, severity, rng))
    if state.event == "rain":
        found.append(_rain(supply, rng))
    if state.event in _SWITCH_KNOCKS_S:
        times = np.array(_SWITCH_KNOCKS_S[state.event]) - state.event_age_s
        found.append(_sized(times, rng.lognormal(0, 0.3, times.size), force=1.0, pressure=0.05))
    return Impacts(*np.concatenate(found, axis=1))


def _arc(unit: Unit, supply: Supply, severity: float, rng: np.random.Generator) -> Floats:
    """The gap strikes again and again from its breakdown voltage to just past each peak."""
    zeros = supply.half_cycles()
    zeros = np.repeat(zeros, rng.poisson(1 + 3 * severity, zeros.size))
    first = np.arcsin(ARC_STRIKES_AT / supply.state.voltage) / (2 * np.pi)
    flight_s = 0.001 + 0.001 * unit.fault_sites["arc"]
    times = supply.times_of(zeros + rng.triangular(first, first, 0.3, zeros.size)) + flight_s
    polarity = np.where(zeros % 1, 1.0, 0.7)
    sizes = severity * polarity * rng.lognormal(0, 0.4, zeros.size) * supply.energised(times)
    return _sized(times, sizes, force=0.02, pressure=unit.arc_pressure)


def _rattle(supply: Supply, severity: float, rng: np.random.Generator) -> Floats:
    """A loose foot lands on each swing, harder on every other one, which makes odd harmonics."""
    zeros = supply.half_cycles()
    times = supply.times_of(zeros + rng.normal(0.1, 0.003, zeros.size))
    shaking = 0.7 * supply.state.voltage**2 + 0.3 * supply.state.carried_load**2
    bounce = np.where(zeros % 1, 1.0, 0.4) * rng.lognormal(0, 0.25, zeros.size)
    sizes = severity * shaking * bounce * supply.energised(times)
    return _sized(times, sizes, force=0.15, pressure=0.003)


def _rain(supply: Supply, rng: np.random.Generator) -> Floats:
    """Drops hit the enclosure at random, at no phase of the voltage more than another."""
    drops = rng.poisson(rng.uniform(100, 600) * supply.seconds)
    times = rng.uniform(0, supply.seconds, drops)
    sizes = rng.lognormal(0, 0.7, drops) * begun(supply.state, times)
    return _sized(times, sizes, force=0.01, pressure=0.006)


def _sized(times: Floats, sizes: Floats, force: float, pressure: float) -> Floats:
    return np.stack([times, force * sizes, pressure * sizes])


def pulse_train(times: Floats, sizes: Floats, rate_hz: float, length: int) -> Floats:
    """Return `length` samples that are 0 but where an impact falls."""
    places = np.rint(times * rate_hz)
    inside = (places >= 0) & (places < length)
    return np.bincount(places[inside].astype(np.intp), sizes[inside], length).astype(
        float, copy=False
    )
