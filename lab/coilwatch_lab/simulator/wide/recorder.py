"""Record a wide unit, on every sensor that it carries, with the readings of that moment."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import ceil, cos, sin

import numpy as np

from coilwatch.signals.readings import Reading
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.layout import PHASES
from coilwatch_lab.simulator.recorder import check_seconds
from coilwatch_lab.simulator.unit import check_seed
from coilwatch_lab.simulator.wide.disturbances import Disturbance, Noise, Sampling
from coilwatch_lab.simulator.wide.faults import NO_EFFECT, Effect, Fault
from coilwatch_lab.simulator.wide.operation import Drive, Operation, Phasors, cycle_of, drive_of
from coilwatch_lab.simulator.wide.unit import USUAL_FRAME_C, WideUnit

_CHANNEL_GAINS = np.array([[1.0], [-0.7], [1.2]])
"""A disturbance reaches the channels of a source unequally."""
_ULTRASONIC_NOISE = Noise({}, corner_hz=40_000)


@dataclass(frozen=True)
class Observed:
    recording: Recording
    reading: Reading
    """The true values, with no error of measurement."""


@dataclass(frozen=True)
class _Scene:
    unit: WideUnit
    operation: Operation
    drive: Drive
    effect: Effect


def observe(
    unit: WideUnit,
    operation: Operation,
    fault: Fault | None = None,
    seconds: float = 0.2,
    seed: int = 0,
) -> Observed:
    """Record the unit. The noise and the starting phase follow from `seed` and the time."""
    check_seed(seed)
    check_seconds(seconds, unit.line_hz)
    drive = drive_of(operation, unit.line_hz, unit.reactance)
    scene = _Scene(unit, operation, drive, fault.effect if fault else NO_EFFECT)
    entropy = [seed, unit.seed, round(operation.time_s * 1e3)]
    start_turns = np.random.default_rng(entropy).random()
    tracks = {}
    for number, (kind, source) in enumerate(unit.sources.items(), 1):
        rate_hz = source.rate_hz * (1 + unit.logger.clock_error)
        sampling = Sampling(rate_hz, ceil(seconds * source.rate_hz), drive.hz, start_turns)
        rng = np.random.default_rng([*entropy, number])
        tracks[kind] = Track.of(source, _SENSE[kind](scene, sampling, rng).astype(np.float32))
    name = f"{unit.name}-{operation.time_s:.0f}"
    return Observed(Recording(name, unit.line_hz, tracks), reading_of(unit, operation))


def reading_of(unit: WideUnit, operation: Operation) -> Reading:
    amperes = unit.rms[Kind.CURRENT] * operation.load
    return Reading(
        unit.name,
        round(operation.time_s * 1e3) * 10**6,
        load_pu=operation.load,
        voltage_pu=operation.voltage,
        temperatures_c={"winding": operation.temperature},
        ambient_c=operation.ambient,
        currents_a={p: amperes * v for p, v in zip(PHASES, operation.unbalance, strict=True)},
        power_factor=abs(cos(operation.lag)),
        leading=sin(operation.lag) < 0,
        reverse_flow=cos(operation.lag) < 0,
    )


def play(lines: Phasors, sampling: Sampling) -> Floats:
    """Return the waveform of the lines below half the sample rate, from a table of one cycle."""
    kept = lines[..., : ceil(sampling.rate_hz / 2 / sampling.line_hz)]
    points = 1_024 if kept.shape[-1] <= 40 else 4_096
    table = cycle_of(kept, points)

    def played(stretch: Sampling) -> Floats:
        place = stretch.turns * points
        before = place.astype(np.intp)
        # take(mode="wrap") subtracts in a loop, so its time would grow with the length squared.
        low, high = (table.take(index % points, axis=-1) for index in (before, before + 1))
        return low + (place - before) * (high - low)

    return sampling.fill(played)


def disturb(
    disturbances: Iterable[Disturbance], kind: Kind, sampling: Sampling, rng: np.random.Generator
) -> Floats:
    """Return the sum of those that reach this kind of sensor, in units of the healthy RMS."""
    total = np.zeros(sampling.length)
    for disturbance in disturbances:
        if kind in disturbance.sizes:
            total += disturbance.sizes[kind] * disturbance.waveform(kind, sampling, rng)
    return total


def _hum_lines(scene: _Scene) -> Phasors:
    unit, operation, effect = scene.unit, scene.operation, scene.effect
    frame_c = 0.6 * operation.temperature + 0.4 * operation.ambient
    softening = unit.softening_per_k * (frame_c - USUAL_FRAME_C) + effect.softening
    core, winding = unit.hum.lines(scene.drive, softening)
    added = effect.lines * operation.voltage**2 + effect.load_lines * operation.load**2
    lines: Phasors = unit.response * (
        unit.core_scale * effect.core_gain * core[unit.places]
        + unit.winding_scale * effect.winding_gain * winding[unit.places]
        + np.resize(_CHANNEL_GAINS[::-1], (len(unit.places), 1)) * added
        + operation.neighbour * operation.voltage**4 * unit.neighbour
    )
    return lines


def _sense_hum(scene: _Scene, sampling: Sampling, rng: np.random.Generator) -> Floats:
    unit, kind = scene.unit, scene.unit.sensors.hum_kind
    lines, offsets = _hum_lines(scene), np.zeros((1, 1))
    if kind is Kind.VIBRATION:
        turned = unit.logger.orientation(scene.operation.tilt_deg)
        phases, axes = np.transpose(unit.sensors.mounts)
        lines = (turned @ lines.reshape(-1, 3, lines.shape[-1]))[phases, axes]
        offsets = (turned @ unit.logger.gravity)[axes, None]
    # Each line flutters by its own amount, about once a second.
    flutter = unit.flutter * rng.normal(size=(2, 1, 2 * lines.shape[-1])).view(complex)
    parts, flutter_hz = np.concatenate([lines[None], flutter * lines]), rng.uniform(0.3, 1.5)
    surroundings = _surroundings(scene, kind, sampling, rng)

    def sensed(stretch: Sampling) -> Floats:
        steady, first, second = play(parts, stretch)
        angle = 2 * np.pi * flutter_hz * stretch.times
        hum: Floats = steady + np.cos(angle) * first + np.sin(angle) * second
        hum += _CHANNEL_GAINS[: len(hum)] * surroundings[stretch.first :][: stretch.length]
        return unit.rms[kind] * hum + offsets

    return unit.logger.convert(sampling.fill(sensed), unit.rms[kind], rng)


def _surroundings(
    scene: _Scene, kind: Kind, sampling: Sampling, rng: np.random.Generator
) -> Floats:
    level = rng.lognormal(0, 0.15)
    background = disturb(scene.unit.background, kind, sampling, rng)
    passing = (*scene.operation.disturbances, *scene.effect.disturbances)
    total = disturb(passing, kind, sampling, rng)
    total += level * background
    return total


def _sense_ultrasound(scene: _Scene, sampling: Sampling, rng: np.random.Generator) -> Floats:
    level, swing = rng.lognormal(0, 0.1), 0.1 * scene.operation.voltage
    pressure = _ULTRASONIC_NOISE.waveform(Kind.ULTRASOUND, sampling, rng)
    # A healthy core hisses while its flux changes, so some ultrasound always follows the phase.
    pressure *= sampling.fill(lambda part: level * (1 + swing * np.cos(4 * np.pi * part.turns)))
    pressure += _surroundings(scene, Kind.ULTRASOUND, sampling, rng)
    pressure *= scene.unit.rms[Kind.ULTRASOUND]
    return pressure[None]


def _sense_flux(scene: _Scene, sampling: Sampling, rng: np.random.Generator) -> Floats:
    lines = scene.effect.flux_gains[:, None] * scene.unit.flux_pickup @ scene.drive.current
    # A little of the core's flux strays to the sensors.
    lines += 0.02 * scene.drive.flux[0]
    lines[:, 1] += scene.effect.fault_flux * scene.operation.voltage
    return _measured(lines, scene.unit.rms[Kind.FLUX], sampling, rng)


def _sense_current(scene: _Scene, sampling: Sampling, rng: np.random.Generator) -> Floats:
    lines = scene.drive.current.copy()
    lines[0, 1] += scene.effect.fault_current * scene.operation.voltage
    return _measured(lines, scene.unit.rms[Kind.CURRENT], sampling, rng)


def _measured(lines: Phasors, rms: float, sampling: Sampling, rng: np.random.Generator) -> Floats:
    signal = np.sqrt(2) * play(lines, sampling)
    measured: Floats = rms * (signal + rng.normal(0, 0.004, signal.shape))
    return measured


_SENSE: Mapping[Kind, Callable[[_Scene, Sampling, np.random.Generator], Floats]] = {
    Kind.VIBRATION: _sense_hum,
    Kind.SOUND: _sense_hum,
    Kind.ULTRASOUND: _sense_ultrasound,
    Kind.FLUX: _sense_flux,
    Kind.CURRENT: _sense_current,
}
