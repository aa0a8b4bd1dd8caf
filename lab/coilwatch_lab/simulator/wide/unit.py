"""One transformer of any design, with its site and its sensors. A seed and a family fix it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from coilwatch.signals.recipe import LINE_FREQUENCIES_HZ, check_line_hz
from coilwatch.signals.sources import Kind, Source
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.state import check_choice
from coilwatch_lab.simulator.unit import check_seed
from coilwatch_lab.simulator.wide.disturbances import Disturbance, Noise, Tones, log_uniform
from coilwatch_lab.simulator.wide.hum import MICROPHONE, Hum
from coilwatch_lab.simulator.wide.life import Duty, draw_duty
from coilwatch_lab.simulator.wide.modal import draw_modal
from coilwatch_lab.simulator.wide.multipath import draw_multipath
from coilwatch_lab.simulator.wide.operation import ORDERS, Drive, Operation, Phasors, drive_of
from coilwatch_lab.simulator.wide.sensors import Logger, SensorSet, draw_logger, draw_sensors

FAMILIES: Mapping[str, Callable[[np.random.Generator, Drive], Hum]] = {
    "modal": draw_modal,
    "multipath": draw_multipath,
}
TUNING_FAMILY = "modal"
"""The one that detectors and models may be developed on. The other is for testing."""
USUAL_FRAME_C = 45.0
_WANDER_SPAN_K = 35.0


@dataclass(frozen=True, eq=False)
class WideUnit:
    seed: int
    family: str
    line_hz: float
    sensors: SensorSet
    sources: Mapping[Kind, Source]
    logger: Logger
    duty: Duty
    hum: Hum
    places: list[int]
    """The rows of the hum that the sensors need: the microphone's, or three axes of each mount."""
    rms: Mapping[Kind, float]
    """The healthy level at each kind of sensor: the core's hum, ultrasonic noise, and the flux and
    the current at rated load. In m/s², Pa, mT and A."""
    core_scale: float
    winding_scale: float
    """These two bring the family's lines to units of `rms`."""
    response: Floats
    """(orders,): the sensor's gain at each line, scaled so that the core's hum keeps its level."""
    reactance: float
    softening_per_k: float
    flutter: float
    """Standard deviation of a line from moment to moment, as a share of its amplitude."""
    neighbour: Phasors
    """The lines of the unit next to this one, at `places`, in units of `rms`."""
    background: tuple[Disturbance, ...]
    flux_pickup: Floats
    """(3 sensors, 3 phases): of the leakage flux at the top, middle and bottom of phase A."""

    @property
    def name(self) -> str:
        return f"{self.family}-{self.seed:03d}"


def make_wide_unit(
    seed: int,
    family: str = TUNING_FAMILY,
    sensors: SensorSet | None = None,
    line_hz: float | None = None,
) -> WideUnit:
    """Return the unit of this seed. Sensors and line frequency are drawn, unless they are given."""
    check_seed(seed)
    check_choice("family", family, tuple(FAMILIES))
    rng, fitting, logging = np.random.default_rng([seed, list(FAMILIES).index(family)]).spawn(3)
    drawn_hz = float(rng.choice(LINE_FREQUENCIES_HZ))
    line_hz = drawn_hz if line_hz is None else line_hz
    check_line_hz(line_hz)
    sensors = sensors or draw_sensors(fitting)
    airborne = sensors.hum_kind is Kind.SOUND
    places, heard = _places(sensors)

    reactance = rng.uniform(0.02, 0.04)
    rated = drive_of(Operation(load=1.0), line_hz, reactance)
    hum = FAMILIES[family](rng, rated)
    core, winding = hum.lines(rated, 0.0)
    # A neighbour is most often of the same design, heard by other paths.
    neighbour = np.roll(core, 4, axis=0) * np.exp(2j * np.pi * rng.random(core.shape[1]))
    winding_share = log_uniform(rng, 0.05, 0.8) if airborne else log_uniform(rng, 0.15, 2.5)
    neighbour_share = log_uniform(rng, 0.1, 0.5) if airborne else log_uniform(rng, 0.03, 0.2)
    logger = draw_logger(logging, sensors)
    # A small microphone loses the lowest lines.
    low_cut_hz = log_uniform(logging, 20, 600) if airborne else 1.0
    response = (1 + (low_cut_hz / np.maximum(ORDERS * line_hz, 1)) ** 6) ** -0.5
    return WideUnit(
        seed=seed,
        family=family,
        line_hz=line_hz,
        sensors=sensors,
        sources=sensors.sources(),
        logger=logger,
        duty=draw_duty(rng),
        hum=hum,
        places=places,
        rms={
            Kind.VIBRATION: log_uniform(rng, 0.01, 10),
            Kind.SOUND: log_uniform(rng, 0.001, 1),
            Kind.ULTRASOUND: log_uniform(rng, 0.0003, 0.03),
            Kind.FLUX: log_uniform(rng, 0.1, 20),
            Kind.CURRENT: log_uniform(rng, 70, 4_000),
        },
        core_scale=1 / _rms(core[heard]),
        winding_scale=winding_share / _rms(winding[heard]),
        response=response * _rms(core[heard]) / _rms(response * core[heard]),
        reactance=reactance,
        softening_per_k=rng.uniform(0.1, 0.3) / _WANDER_SPAN_K / _sensitivity(hum, rated, heard),
        flutter=log_uniform(rng, 0.01, 0.25) if airborne else log_uniform(rng, 0.005, 0.05),
        neighbour=neighbour_share * neighbour[places] / _rms(neighbour[heard]),
        background=_draw_background(rng, sensors.hum_kind),
        flux_pickup=rng.normal([[1.0], [0.3], [-1.0]], 0.15)
        * [1, 0.1, 0.03]
        * rng.lognormal(0, 0.2, (3, 3)),
    )


def _places(sensors: SensorSet) -> tuple[list[int], list[int]]:
    """Return the rows of the hum that are needed, and those that the sensors record as fitted."""
    if sensors.hum_kind is Kind.SOUND:
        return [MICROPHONE], [MICROPHONE]
    phases = sorted({phase for phase, _ in sensors.mounts})
    needed = [3 * phase + axis for phase in phases for axis in range(3)]
    return needed, [3 * phase + axis for phase, axis in sensors.mounts]


def _rms(lines: Phasors) -> float:
    return float(np.linalg.norm(lines) / np.sqrt(2 * len(lines)))


def _sensitivity(hum: Hum, rated: Drive, heard: list[int]) -> float:
    """Return the relative change of the four strongest lines, for each unit of softening."""
    step = 0.02
    stiff, soft = (np.linalg.norm(hum.lines(rated, s)[0][heard], axis=0) for s in (-step, step))
    strongest = np.argsort(stiff + soft)[-4:]
    change = np.log(soft[strongest] / stiff[strongest]) / (2 * step)
    # Below this, a wander of 30% would need frequencies to move by more than heat moves them.
    return max(float(np.sqrt(np.mean(change**2))), 2.0)


def _draw_background(rng: np.random.Generator, kind: Kind) -> tuple[Disturbance, ...]:
    loudest = 0.6 if kind is Kind.SOUND else 0.2
    noise = Noise(
        {kind: log_uniform(rng, 0.01, loudest)}, log_uniform(rng, 100, 4_000), rng.uniform(0.6, 2)
    )
    other_plant = tuple(log_uniform(rng, 20, 1_500) for _ in range(3))
    return noise, Tones({kind: log_uniform(rng, 0.003, loudest / 2)}, other_plant)
