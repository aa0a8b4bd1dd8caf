"""The electrical side of one recording: the line's phase, and the flux and currents of a cycle.

Every waveform is per unit of its rated peak, over one cycle from the watched phase's rising zero
of voltage. An event fades from one steady cycle to another.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import Unit

Phasors = NDArray[np.complex128]

_POINTS = 256
HARMONICS = np.arange(_POINTS // 2 + 1)
NEXT_PHASE: Phasors = np.exp(-2j * np.pi / 3 * HARMONICS)
"""Delays a cycle's harmonics by a third of it."""
_ANGLE = 2 * np.pi * np.arange(_POINTS) / _POINTS
_TABLE_POINTS = 4096

_USUAL_ORDERS = np.array([3, 5, 7])
_RECTIFIER = {5: -0.20, 7: -0.12, 11: 0.07, 13: 0.05}
"""A six-pulse drive's harmonics, as shares of its fundamental."""
_KNEE_WIDTH = 0.06
_SATURATED_SLOPE = 6.0
_ARC_CURRENT = 4.0
ARC_STRIKES_AT = 0.6
"""The voltage at which the gap breaks down."""
_TAP_STEP = 0.0125
_SWITCHING_S = 0.02
_WANDER_HZ, _WANDER_PERIOD_S = 0.01, 30.0


@dataclass(frozen=True, eq=False)
class Cycle:
    iron_flux: Floats
    load: Floats
    magnetising: Floats
    fault: Floats
    """Around the shorted or arcing turns, against the winding's own current."""


@dataclass(frozen=True, eq=False)
class Stage:
    cycle: Cycle
    weight: Callable[[Floats], Floats] | None = None
    """Its share of the signal at given times; all of it if None."""


@dataclass(frozen=True, eq=False)
class Supply:
    state: State
    seconds: float
    hz: float
    first_turn: float
    wander_angle: float
    stages: tuple[Stage, ...]

    def times(self, rate_hz: float) -> Floats:
        return np.arange(sample_count(self.seconds, rate_hz), dtype=float) / rate_hz

    def turns(self, times: Floats) -> Floats:
        """Return the voltage's phase at `times`, in cycles."""
        coarse = self._coarse_times()
        return np.interp(times, coarse, self._turns_at(coarse))

    def times_of(self, turns: Floats) -> Floats:
        coarse = self._coarse_times()
        return np.interp(turns, self._turns_at(coarse), coarse)

    def half_cycles(self) -> Floats:
        """Return the phase of each zero of voltage, from a cycle before the recording on."""
        return np.arange(-2, 2 * (self.seconds * self.hz + 2), dtype=float) / 2

    def energised(self, times: Floats) -> Floats:
        if self.state.event == "switching_off":
            return 1 - begun(self.state, times)
        return begun(self.state, times) if self.state.event == "inrush" else np.ones_like(times)

    def play(self, respond: Callable[[Cycle], Phasors], rate_hz: float) -> Floats:
        """Return (channels, samples) of the harmonics that `respond` gives for each cycle."""
        times = self.times(rate_hz)
        place = self.turns(times) * _TABLE_POINTS
        index = np.floor(place).astype(np.intp)
        between = place - index
        # A converter filters out what would alias.
        sampled = HARMONICS * self.hz < 0.45 * rate_hz

        def played() -> Iterator[Floats]:
            for stage in self.stages:
                table = fft.irfft(respond(stage.cycle) * sampled, _TABLE_POINTS, norm="forward")
                left = table.take(index % _TABLE_POINTS, axis=1)
                wave = left + between * (table.take((index + 1) % _TABLE_POINTS, axis=1) - left)
                yield wave if stage.weight is None else wave * stage.weight(times)

        return np.asarray(sum(played()))

    def _coarse_times(self) -> Floats:
        return np.arange(-0.25, self.seconds + 0.5, 0.25, dtype=float)

    def _turns_at(self, times: Floats) -> Floats:
        rate = 2 * np.pi / _WANDER_PERIOD_S
        wander = np.sin(rate * times + self.wander_angle) - np.sin(self.wander_angle)
        turns: Floats = self.first_turn + self.hz * times + _WANDER_HZ / rate * wander
        return turns


def sample_count(seconds: float, rate_hz: float) -> int:
    """Round up, so that no source ends before the recording does."""
    return int(np.ceil(seconds * rate_hz - 1e-6))


def harmonics_of(waves: Floats) -> Phasors:
    phasors: Phasors = fft.rfft(waves, norm="forward")
    return phasors


def begun(state: State, times: Floats) -> Floats:
    """Return 0 before the state's event and 1 from its start, with a short rise between."""
    return np.clip((times + state.event_age_s) / _SWITCHING_S + 1, 0, 1)


def draw_supply(unit: Unit, state: State, seconds: float, rng: np.random.Generator) -> Supply:
    hz = unit.line_hz + float(np.clip(rng.normal(0, 0.03), -0.15, 0.15))
    first_turn, wander_angle = rng.random(), rng.uniform(0, 2 * np.pi)
    return Supply(state, seconds, hz, first_turn, wander_angle, _draw_stages(unit, state, rng))


def _draw_stages(unit: Unit, state: State, rng: np.random.Generator) -> tuple[Stage, ...]:
    angle = _ANGLE - unit.site.lag - rng.normal(0, 0.02)
    sines, cosines = unit.site.distortion + rng.normal(0, [0.001, 0.003, 0.002], (2, 3))
    orders = np.outer(_USUAL_ORDERS, angle)
    load = np.sin(angle) + sines @ np.sin(orders) + cosines @ np.cos(orders)
    strength, sign = rng.uniform(0.5, 1), rng.choice((-1, 1))

    def cycle(load: Floats = load, voltage: float = state.voltage, bias: float = 0.0) -> Cycle:
        return _cycle(unit, state, load, voltage, bias)

    def after(times: Floats) -> Floats:
        return begun(state, times)

    def before(times: Floats) -> Floats:
        return 1 - after(times)

    def surge(times: Floats) -> Floats:
        age = np.maximum(times + state.event_age_s, 0)
        return after(times) * np.exp(-age / unit.inrush_decay_s)

    match state.event:
        case "switching_off":
            return (Stage(cycle(), before),)
        case "inrush":
            settled = Stage(cycle(), lambda times: after(times) - surge(times))
            return settled, Stage(cycle(bias=1.2 * sign * strength), surge)
        case "tap_change":
            old, new = cycle(voltage=state.voltage - sign * _TAP_STEP), cycle()
        case "harmonic_load":
            drive = sum(share * np.sin(order * angle) for order, share in _RECTIFIER.items())
            old, new = cycle(), cycle(load=load + strength * drive)
        case "dc_bias":
            old, new = cycle(), cycle(bias=0.2 * sign * strength)
        case _:
            return (Stage(cycle()),)
    return (Stage(new),) if state.event_age_s >= 0 else (Stage(old, before), Stage(new, after))


def _cycle(unit: Unit, state: State, load: Floats, voltage: float, bias: float) -> Cycle:
    flux = bias - voltage * np.cos(_ANGLE)
    # What the iron cannot carry goes through the air, and takes a large current to drive.
    excess = _KNEE_WIDTH * np.logaddexp(0, (np.abs(flux) - unit.saturation) / _KNEE_WIDTH)
    excess *= np.sign(flux)
    return Cycle(
        iron_flux=flux - excess,
        load=state.carried_load * load,
        magnetising=0.01 * flux + _SATURATED_SLOPE * excess,
        fault=_fault_current(unit, state, voltage),
    )


def _fault_current(unit: Unit, state: State, voltage: float) -> Floats:
    """The turns' own voltage drives it through their resistance, whatever the load."""
    emf = voltage * np.sin(_ANGLE)
    if arc := state.severity_of("arc"):
        burning = np.maximum(np.abs(emf) - ARC_STRIKES_AT, 0) / (1 - ARC_STRIKES_AT)
        current: Floats = arc * _ARC_CURRENT * np.sign(emf) * burning
        return current
    copper = (235 + 70) / (235 + state.temperature)
    return state.severity_of("short_middle", "short_lower") * unit.short_current * copper * emf
