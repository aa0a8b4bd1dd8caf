"""One simulated unit's healthy past, and later moments of it with and without faults.

Only the family and the events for tuning are used, so that the others can test the models. Load
and power factor also take any value.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from coilwatch.baseline.observation import OperatingReadings
from coilwatch.schema.conditions import ARC, OVERLOAD
from coilwatch.schema.verdicts import DE_ENERGISED, NORMAL, TRANSIENT, UNKNOWN
from coilwatch.signals.recipe import LINE_FREQUENCIES_HZ, shortest_capture_s
from coilwatch.signals.recording import Recording
from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.corpus import corpus
from coilwatch_lab.simulator.layout import ACCELEROMETERS, Layout
from coilwatch_lab.simulator.state import LABELS
from coilwatch_lab.simulator.wide.disturbances import (
    Disturbance,
    ImpactTrain,
    Noise,
    Ring,
    Tones,
    draw_ring,
    log_uniform,
)
from coilwatch_lab.simulator.wide.events import TUNING_EVENTS, during
from coilwatch_lab.simulator.wide.faults import Fault
from coilwatch_lab.simulator.wide.life import DAY_S
from coilwatch_lab.simulator.wide.operation import START_S, Operation
from coilwatch_lab.simulator.wide.recorder import observe
from coilwatch_lab.simulator.wide.sensors import draw_sensors
from coilwatch_lab.simulator.wide.unit import make_wide_unit

HUM_FAULTS = ("loose_winding", "loose_bolts", "loose_core")
_FLUX_FAULTS = ("short_middle", "short_lower", "axial_deformation")
_HEALTHY_MOMENTS = 4
_SITTING_SHARE = 0.25
"""Of the units: those whose whole past is one short recording, as from a visit."""
_ANY_LOAD_SHARE = 0.15
"""Of the later moments: those whose load has nothing to do with the unit's usual duty."""
_ANY_LAG_SHARE = {False: 0.08, True: 0.3}
"""The same of the power factor, by whether there are flux sensors. The core's stray flux follows
the voltage, so the power factor bends the field's shape much as a deformed winding does."""
_MOST_FLUX_DRIFT = 0.012
"""Standard deviation of a sensor's pickup, over that of the strongest."""


@dataclass(frozen=True)
class Moment:
    recording: Recording
    load: float
    label: str = NORMAL
    follows_twin: bool = False
    """The moment before it is the same in all but the fault."""

    def readings(self, is_metered: bool) -> OperatingReadings:
        return OperatingReadings(self.load if is_metered else None)


def wide_life(seed: int, rng: np.random.Generator) -> tuple[list[Moment], list[Moment]]:
    """Return the past and the later moments of a unit of any design, with any sensors."""
    has_all = rng.random() < 0.35
    sensors = replace(draw_sensors(rng), ultrasound=has_all, flux=has_all and rng.random() < 0.8)
    unit = make_wide_unit(seed, sensors=sensors)
    first_s = START_S + rng.uniform(0, 365 * DAY_S)
    is_sitting, site = rng.random() < _SITTING_SHARE, _site(rng)

    def moment(operation: Operation, label: str = NORMAL, fault: Fault | None = None) -> Moment:
        operation = _with(operation, *site)
        # Flux sensors drift with heat, and steel that is moved nearby bends the field.
        drift = rng.normal(0, rng.uniform(0, _MOST_FLUX_DRIFT), (3, 3))
        drifted = replace(unit, flux_pickup=unit.flux_pickup + drift)
        seen = observe(drifted, operation, fault, 1.01 * shortest_capture_s(unit.line_hz))
        return Moment(seen.recording, operation.load * rng.lognormal(0, 0.03), label)

    def later(event_share: float) -> Operation:
        is_soon = is_sitting and rng.random() < 0.5
        operation = unit.duty.at(first_s + rng.uniform(0, 60 if is_soon else 365 * DAY_S))
        if rng.random() < _ANY_LOAD_SHARE:
            load = rng.uniform(0.03, 1.15)
            temperature = unit.duty.winding_c(operation.ambient, load**2)
            operation = replace(operation, load=load, temperature=temperature)
        if rng.random() < _ANY_LAG_SHARE[sensors.flux]:
            operation = replace(operation, lag=operation.lag + rng.normal(0, 0.7))
        while rng.random() < event_share:
            operation = during(str(rng.choice(TUNING_EVENTS)), unit, operation)
            event_share /= 4
        if rng.random() < 0.2:
            operation = _with(operation, _passing(rng))
        return replace(operation, voltage=float(np.clip(operation.voltage, 0.85, 1.12)))

    def fault_of(label: str) -> Fault:
        return Fault(label, rng.uniform(0.4, 1), int(rng.integers(2**62)))

    def faulty() -> Iterator[Moment]:
        for label in [*HUM_FAULTS * 3]:
            yield moment(operation := later(0.3))
            yield replace(moment(operation, label, fault_of(label)), follows_twin=True)
        for _ in range(3):
            yield moment(operation := later(0.3))
            yield replace(moment(_with(operation, _rattle(rng)), "loose_bolts"), follows_twin=True)
        for label in [*_FLUX_FAULTS * 2 * sensors.flux, *[ARC] * 2 * has_all]:
            yield moment(later(0.2), label, fault_of(label))
        for sites in (1, 1, 1, 2, 2, 3) * has_all:
            yield moment(_with(later(0.2), *(_discharges(rng) for _ in range(sites))), ARC)

    times_s = first_s + rng.uniform(0, 10 if is_sitting else 14 * DAY_S, rng.integers(6, 20))
    past = [moment(unit.duty.at(time_s)) for time_s in times_s]
    return past, [*(moment(later(0.9)) for _ in range(_HEALTHY_MOMENTS)), *faulty()]


def rig_life(seed: int, rng: np.random.Generator) -> tuple[list[Moment], list[Moment]]:
    """The same of the paper's rig. An overload is the load's doing, and so is `normal` here."""
    line_hz = LINE_FREQUENCIES_HZ[seed % 2]
    layout = Layout(str(rng.choice(ACCELEROMETERS, p=[0.6, 0.2, 0.2])))
    renamed = {OVERLOAD: NORMAL, DE_ENERGISED: UNKNOWN}

    def moments(
        labels: tuple[str, ...], count: int, loads: tuple[float, float], events: float, draw: int
    ) -> list[Moment]:
        recorded = corpus(
            [seed],
            labels,
            per_label=count,
            severities=(0.3, 1.0),
            loads=loads,
            event_share=events,
            seconds=1.01 * shortest_capture_s(line_hz),
            line_hz=line_hz,
            layout=layout,
            seed=draw,
        )
        return [
            Moment(one.recording, one.state.carried_load, renamed.get(one.label, one.label))
            for one in recorded
        ]

    lowest = rng.uniform(0.15, 0.7)
    loads = lowest, rng.uniform(lowest, 1.0)
    past = moments((NORMAL,), int(rng.integers(6, 16)), loads, rng.choice([0, 0.25]), 1)
    later = moments((NORMAL,), 8, (0.1, 1.05), 0.65, 2) + moments(LABELS, 2, (0.15, 1.0), 0.25, 3)
    return past, later + moments((TRANSIENT, DE_ENERGISED), 1, (0.2, 1.0), 0, 4)


def _with(operation: Operation, *added: Disturbance) -> Operation:
    return replace(operation, disturbances=(*operation.disturbances, *added))


def _rattle(rng: np.random.Generator) -> ImpactTrain:
    """Impacts alone, from exactly periodic to erratic, with none of a loose joint's other signs."""
    peak, ring = log_uniform(rng, 0.4, 15), draw_ring(rng, 500, 4_000)
    return ImpactTrain(
        sizes={Kind.VIBRATION: peak, Kind.SOUND: peak},
        rings={Kind.VIBRATION: ring, Kind.SOUND: ring},
        per_half_cycle=min(rng.uniform(0.6, 1.4), 1),
        phase_turns=rng.random(),
        jitter_turns=log_uniform(rng, 0.0003, 0.04),
        other_half=float(np.clip(rng.uniform(-0.3, 1.4), 0, 1)),
        scatter=log_uniform(rng, 0.02, 0.6),
    )


def _discharges(rng: np.random.Generator) -> ImpactTrain:
    """From one pulse of corona in each cycle to the dense showers of a surface discharge."""
    count = log_uniform(rng, 0.5, 80) if rng.random() < 0.7 else rng.uniform(0.5, 1.5)
    return ImpactTrain(
        sizes={Kind.ULTRASOUND: log_uniform(rng, 8, 600) / count**0.5},
        rings={Kind.ULTRASOUND: _airborne_ring(rng)},
        per_half_cycle=count,
        phase_turns=rng.random(),
        jitter_turns=log_uniform(rng, 0.005, 0.1),
        other_half=float(np.clip(rng.uniform(-0.5, 1.2), 0, 1)),
        scatter=rng.uniform(0.1, 1.4),
    )


def _airborne_ring(rng: np.random.Generator) -> Ring:
    """A resonant microphone or an enclosure rings for far longer than a discharge lasts."""
    return replace(draw_ring(rng, 18e3, 44e3), decay_s=log_uniform(rng, 5e-5, 2e-3))


def _site(rng: np.random.Generator) -> tuple[Disturbance, ...]:
    """Return what an ultrasonic microphone always hears there, besides its own hiss."""
    rings = {Kind.ULTRASOUND: _airborne_ring(rng)}
    narrow = ImpactTrain({Kind.ULTRASOUND: log_uniform(rng, 0.1, 1)}, rings, 200)
    clicks = ImpactTrain(
        {Kind.ULTRASOUND: log_uniform(rng, 1, 20)}, rings, log_uniform(rng, 0.1, 5)
    )
    whistle = Tones({Kind.ULTRASOUND: log_uniform(rng, 0.3, 3)}, tuple(rng.uniform(16e3, 45e3, 2)))
    # A converter's switching keeps to the line too, though it is faint.
    switching = ImpactTrain({Kind.ULTRASOUND: rng.uniform(0.5, 2)}, rings, 1, rng.random(), 0.005)
    return tuple(one for one in (narrow, clicks, whistle, switching) if rng.random() < 0.2)


def _passing(rng: np.random.Generator) -> Disturbance:
    """Return knocks, a tone or a noise that has nothing to do with the unit."""
    size = log_uniform(rng, 0.1, 1.5)
    sizes = {Kind.VIBRATION: size / 2, Kind.SOUND: size}
    ring = draw_ring(rng, 200, 5_000)
    knocks = ImpactTrain(
        sizes=dict.fromkeys(sizes, 5 * size) | {Kind.ULTRASOUND: log_uniform(rng, 3, 100)},
        rings=dict.fromkeys(sizes, ring) | {Kind.ULTRASOUND: _airborne_ring(rng)},
        per_half_cycle=log_uniform(rng, 0.05, 3),
        scatter=0.6,
    )
    tone = Tones({kind: size / 2 for kind, size in sizes.items()}, (log_uniform(rng, 40, 3_000),))
    noise = Noise(sizes | {Kind.ULTRASOUND: 10 * size}, log_uniform(rng, 100, 20_000))
    kinds: tuple[Disturbance, ...] = knocks, knocks, tone, noise
    return kinds[rng.integers(len(kinds))]
