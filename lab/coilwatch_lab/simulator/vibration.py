"""Acceleration on the upper yoke clamp, in m/s²: hum, knocks and noise through the modes."""

import numpy as np
from scipy import fft

from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.impacts import Impacts, pulse_train
from coilwatch_lab.simulator.layout import RATE_HZ
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.structure import (
    CORE_DRIVE,
    KNOCK_DRIVE,
    WINDING_DRIVE,
    modal_response,
)
from coilwatch_lab.simulator.supply import (
    HARMONICS,
    NEXT_PHASE,
    Cycle,
    Phasors,
    Supply,
    begun,
    harmonics_of,
)
from coilwatch_lab.simulator.unit import Unit

_RATE_HZ = RATE_HZ[Kind.VIBRATION]
_REACH = np.array([[1.0, 0.25, 0.1], [0.2, 1.0, 0.2], [0.1, 0.25, 1.0]])
"""How much of each limb's force (columns) arrives above each limb (rows)."""
_RING_SAMPLES = 1024
_RING_HZ = fft.rfftfreq(_RING_SAMPLES, 1 / _RATE_HZ)
_CONTACT = np.exp(-2j * np.pi * _RING_HZ * 8 / _RATE_HZ - (_RING_HZ / 5_000) ** 2)
"""The spectrum of one impact, which lasts about a tenth of a millisecond."""
_FAN_BLADES = 7


def sense_vibration(
    unit: Unit, supply: Supply, impacts: Impacts, rng: np.random.Generator
) -> Floats:
    mounts = unit.layout.mounts(unit.watched_phase)
    unbalance = rng.normal(1, 0.01, (3, 1)) ** 2
    acceleration = _hum(unit, supply, mounts, unbalance)
    acceleration += _ringing(unit, supply, mounts, impacts, rng)
    return acceleration + rng.normal(0, unit.sensors.vibration_noise, acceleration.shape)


def _hum(unit: Unit, supply: Supply, mounts: list[tuple[int, int]], unbalance: Floats) -> Floats:
    """Add the forces of three limbs and three windings as phasors, harmonic by harmonic."""
    state, watched = supply.state, unit.watched_phase
    hz = HARMONICS.astype(float) * supply.hz
    modes = np.stack(
        [modal_response(unit.structure, state, phase, phase == watched, hz) for phase in range(3)]
    )
    delays = np.stack([NEXT_PHASE ** ((phase - watched) % 3) for phase in range(3)])
    seen = np.stack([np.outer(_REACH[at], unit.structure.shapes[at, axis]) for at, axis in mounts])

    def respond(cycle: Cycle) -> Phasors:
        windings = np.tile((cycle.load + cycle.magnetising / 2) ** 2, (3, 1))
        windings[watched] = _faulty_force(windings[watched], cycle, state)
        winding = unit.winding_force * unbalance * harmonics_of(windings)
        core = unit.magnetostriction * harmonics_of(_strain(cycle.iron_flux, state))
        forces = CORE_DRIVE[:, None] * core + WINDING_DRIVE[:, None] * winding[:, None]
        moving = modes * forces * delays[:, None]
        phasors: Phasors = seen.reshape(len(mounts), -1) @ moving.reshape(-1, HARMONICS.size)
        return phasors

    return supply.play(respond, _RATE_HZ)


def _strain(flux: Floats, state: State) -> Floats:
    """Magnetostriction: flux squared, and more past the knee, where the domains start to turn."""
    turning = np.maximum(np.abs(flux) - 0.75, 0)
    # The limb lengthens as the winding shortens, so it pushes the clamp the other way.
    strain: Floats = -(flux**2 + 4 * turning**2) * (1 + 1e-3 * (state.temperature - 70))
    return strain


def _faulty_force(healthy: Floats, cycle: Cycle, state: State) -> Floats:
    """Return the force of the watched winding, given what it would be with no fault."""
    # Turns that are out of line with the other winding's sit in a stronger radial field.
    force = healthy * (1 + 0.3 * state.severity_of("axial_deformation"))
    force = force + 0.015 * cycle.fault * cycle.load + 0.001 * cycle.fault**2
    if looseness := state.severity_of("loose_winding"):
        # With its preload gone, the stack gives more on the half of the swing that unloads it.
        lift = np.maximum(force - force.mean(), 0)
        force = force + looseness * (0.6 * lift + 0.4 * lift * np.tanh(2 * lift))
    return force


def _ringing(
    unit: Unit,
    supply: Supply,
    mounts: list[tuple[int, int]],
    impacts: Impacts,
    rng: np.random.Generator,
) -> Floats:
    """Return the response to all that is not tied to the line: the floor, impacts and fans."""
    state = supply.state
    # The force starts early, so that the structure is already ringing at the first sample.
    times = np.concatenate([np.arange(-_RING_SAMPLES, 0) / _RATE_HZ, supply.times(_RATE_HZ)])
    force = rng.normal(0, unit.site.floor_noise * rng.lognormal(0, 0.15), times.size)
    force += pulse_train(impacts.times - times[0], impacts.forces, _RATE_HZ, times.size)
    if state.event == "fans":
        force += begun(state, times) * _fans(unit, times, rng)

    modes = modal_response(unit.structure, state, unit.watched_phase, True, _RING_HZ)
    seen = np.stack([unit.structure.shapes[at, axis] * KNOCK_DRIVE for at, axis in mounts])
    rings = fft.irfft(seen @ modes * _CONTACT)
    length = fft.next_fast_len(times.size, real=True)
    rung: Floats = fft.irfft(fft.rfft(rings, length) * fft.rfft(force, length), length)
    return rung[:, _RING_SAMPLES : times.size]


def _fans(unit: Unit, times: Floats, rng: np.random.Generator) -> Floats:
    """Unbalance, blade passing and turbulence, from motors that slip behind the line."""
    angle = 2 * np.pi * (unit.site.fan_speed * unit.line_hz * times + rng.random())
    blades = _FAN_BLADES * angle
    tones = 0.04 * np.sin(angle) + 0.02 * np.sin(blades) + 0.005 * np.sin(2 * blades)
    force: Floats = tones + rng.normal(0, 0.004, times.size)
    return force
