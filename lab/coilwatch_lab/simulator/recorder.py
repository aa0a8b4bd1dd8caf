"""Record a unit in a state, on every sensor that it carries."""

from collections.abc import Callable

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.signals.recipe import count_windows, shortest_capture_s
from coilwatch.signals.recording import Recording, Track
from coilwatch.signals.sources import Kind, Samples
from coilwatch_lab.simulator.flux import sense_flux
from coilwatch_lab.simulator.impacts import draw_impacts
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.supply import draw_supply
from coilwatch_lab.simulator.ultrasound import sense_ultrasound
from coilwatch_lab.simulator.unit import Unit, check_seed
from coilwatch_lab.simulator.vibration import sense_vibration

MAX_SECONDS = 60.0
"""A recording is made whole, in memory."""


def check_seconds(seconds: float, line_hz: float) -> None:
    if not 0 < seconds <= MAX_SECONDS or count_windows(seconds, line_hz) == 0:
        raise BadInputError(
            f"a simulated recording cannot last {seconds:g} s; at {line_hz:g} Hz it must last from "
            f"{shortest_capture_s(line_hz):.3f} s, which is one window, to {MAX_SECONDS:g} s"
        )


def record(unit: Unit, state: State, seconds: float, seed: int) -> Recording:
    """Return one recording. `seed` picks its starting phase, exact line frequency and noise."""
    check_seed(seed)
    check_seconds(seconds, unit.line_hz)
    # With a stream for each part, a fault or a missing sensor leaves the others' noise as it was.
    line, knocks, flux, vibration, air = np.random.default_rng([seed, unit.seed]).spawn(5)
    supply = draw_supply(unit, state, seconds, line)
    impacts = draw_impacts(unit, supply, knocks)

    senses: dict[Kind, Callable[[], Samples]] = {
        Kind.FLUX: lambda: sense_flux(unit, supply, flux).astype(np.float32),
        Kind.VIBRATION: lambda: sense_vibration(unit, supply, impacts, vibration).astype(
            np.float32
        ),
        Kind.ULTRASOUND: lambda: sense_ultrasound(unit, supply, impacts, air),
    }
    tracks = {source.kind: Track.of(source, senses[source.kind]()) for source in unit.sources}
    return Recording(f"{unit.name}-{seed}", unit.line_hz, tracks)
