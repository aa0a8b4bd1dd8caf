"""Which sensors a unit carries, and the sources that they are sampled in."""

from dataclasses import dataclass

from coilwatch.signals.simulated import SIMULATED
from coilwatch.signals.sources import Channel, Kind, Source
from coilwatch_lab.simulator.state import check_choice

RATE_HZ = {Kind.FLUX: 1_600.0, Kind.VIBRATION: 25_600.0, Kind.ULTRASOUND: 192_000.0}
ACCELEROMETERS = ("single", "triaxial", "per_phase")
PHASES = "ABC"
AXES = "xyz"
_VERTICAL = AXES.index("z")


@dataclass(frozen=True)
class Layout:
    accelerometers: str = "single"
    flux: bool = True
    ultrasound: bool = True

    def __post_init__(self) -> None:
        check_choice("accelerometer layout", self.accelerometers, ACCELEROMETERS)

    def mounts(self, watched_phase: int) -> list[tuple[int, int]]:
        """Return the phase and the axis of each vibration channel, on the upper yoke clamp."""
        if self.accelerometers == "per_phase":
            return [(phase, _VERTICAL) for phase in range(len(PHASES))]
        if self.accelerometers == "triaxial":
            return [(watched_phase, axis) for axis in range(len(AXES))]
        return [(watched_phase, _VERTICAL)]

    def sources(self, watched_phase: int) -> tuple[Source, ...]:
        channels = {}
        if self.flux:
            channels[Kind.FLUX] = tuple(
                Channel(f"flux_{place}", "mT", f"{SIMULATED}flux_{place}", place, "radial")
                for place in ("top", "middle", "bottom")
            )
        channels[Kind.VIBRATION] = tuple(
            _accelerometer(PHASES[phase], AXES[axis]) for phase, axis in self.mounts(watched_phase)
        )
        if self.ultrasound:
            channels[Kind.ULTRASOUND] = (
                Channel("ultrasound", "Pa", f"{SIMULATED}microphone", "middle"),
            )
        return tuple(Source(kind, RATE_HZ[kind], listed) for kind, listed in channels.items())


def _accelerometer(phase: str, axis: str) -> Channel:
    return Channel(
        f"vibration_{phase}_{axis}", "m/s2", f"{SIMULATED}accelerometer_{phase}", phase, axis
    )


DEFAULT_LAYOUT = Layout()
