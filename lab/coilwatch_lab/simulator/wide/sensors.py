"""Which sensors a unit carries, and what the logger does to their signals."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from coilwatch.errors import BadInputError
from coilwatch.signals.simulated import SIMULATED
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.layout import ACCELEROMETERS, Layout
from coilwatch_lab.simulator.state import check_choice
from coilwatch_lab.simulator.wide.disturbances import log_uniform

HUM_SENSORS = (*ACCELEROMETERS, "microphone")
_ACCELEROMETER_RATES_HZ = (3_200, 3_200, 3_200, 4_000, 6_400, 8_000, 12_800, 25_600, 48_000)
_MICROPHONE_RATES_HZ = (8_000, 8_000, 16_000, 16_000, 44_100, 48_000)
_GRAVITY = 9.80665


@dataclass(frozen=True)
class SensorSet:
    hum: str = "single"
    """One of HUM_SENSORS."""
    rate_hz: float = 3_200.0
    """Of the sensors of hum."""
    ultrasound: bool = False
    flux: bool = False
    current: bool = False

    def __post_init__(self) -> None:
        check_choice("sensor of hum", self.hum, HUM_SENSORS)
        if not 3_200 <= self.rate_hz <= 48_000:
            raise BadInputError(f"the rate is {self.rate_hz:g} Hz; it must be from 3200 to 48000")

    @property
    def hum_kind(self) -> Kind:
        return Kind.SOUND if self.hum == "microphone" else Kind.VIBRATION

    @property
    def mounts(self) -> list[tuple[int, int]]:
        """The phase and the axis of each accelerometer channel."""
        return Layout(self.hum).mounts(watched_phase=0)

    def sources(self) -> dict[Kind, Source]:
        accelerometers = "single" if self.hum == "microphone" else self.hum
        rig = {source.kind: source.channels for source in Layout(accelerometers).sources(0)}
        rig[Kind.SOUND] = (Channel("sound", "Pa", f"{SIMULATED}microphone"),)
        rig[Kind.CURRENT] = tuple(
            Channel(f"current_{phase}", "A", f"{SIMULATED}current_{phase}", phase)
            for phase in "ABC"
        )
        rates_hz = {
            self.hum_kind: self.rate_hz,
            Kind.ULTRASOUND: 96_000.0 * self.ultrasound,
            Kind.FLUX: 1_600.0 * self.flux,
            Kind.CURRENT: 3_200.0 * self.current,
        }
        return {kind: Source(kind, hz, rig[kind]) for kind, hz in rates_hz.items() if hz}


def draw_sensors(rng: np.random.Generator, hum: str | None = None) -> SensorSet:
    """Return sensors of hum alone, which are all that most sites fit."""
    drawn = str(rng.choice(HUM_SENSORS, p=[0.25, 0.35, 0.1, 0.3]))
    hum = hum or drawn
    rates_hz = _MICROPHONE_RATES_HZ if hum == "microphone" else _ACCELEROMETER_RATES_HZ
    return SensorSet(hum, float(rng.choice(rates_hz)))


@dataclass(frozen=True, eq=False)
class Logger:
    clock_error: float
    """The share by which it samples faster than it states."""
    step: float
    """Of the converter, over the healthy RMS."""
    hiss: float
    """RMS of the electronics' white noise, over the healthy RMS."""
    gravity: Floats
    """(3,): m/s² along the axes of the unit. It is 0 for a sensor that blocks DC."""
    tilt_axis: Floats

    def orientation(self, tilt_deg: float) -> Floats:
        """Return the matrix from the unit's axes to those of an accelerometer."""
        if not tilt_deg:
            return np.eye(3)
        return np.asarray(Rotation.from_rotvec(tilt_deg * self.tilt_axis, degrees=True).as_matrix())

    def convert(self, signal: Floats, rms: float, rng: np.random.Generator) -> Floats:
        step = self.step * rms
        steps = rng.normal(0, self.hiss * rms, signal.shape)
        steps += signal
        steps /= step
        return np.multiply(np.rint(steps, out=steps), step, out=steps)


def draw_logger(rng: np.random.Generator, sensors: SensorSet) -> Logger:
    """Slow accelerometers are mostly MEMS parts, which pass DC and may run on an RC oscillator."""
    mems = rng.random() < (0.8 if sensors.rate_hz <= 8_000 else 0.2)
    crystal = rng.random() < (0.5 if mems else 0.85)
    # Sources that are sampled together need a proper logger, and that has a crystal.
    crystal |= len(sensors.sources()) > 1
    step = log_uniform(rng, 1e-4, 0.25)
    down = rng.normal(0, 0.05, 3) + np.eye(3)[rng.choice(3, p=[0.15, 0.15, 0.7])]
    axis = rng.normal(size=3)
    return Logger(
        clock_error=float(np.clip(rng.normal(0, 5e-5 if crystal else 0.02), -0.045, 0.045)),
        step=step,
        hiss=max(log_uniform(rng, 0.002, 0.1), 0.4 * step),
        gravity=mems * _GRAVITY * down / np.linalg.norm(down),
        tilt_axis=axis / np.linalg.norm(axis),
    )
