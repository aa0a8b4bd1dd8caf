"""The `multipath` family: lines that follow power laws, through paths that interfere.

It has no force waveform and no resonance, so it shares no mechanism with the `modal` family. Leave
it out of training and tuning, and test on it.
"""

from dataclasses import dataclass

import numpy as np

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.wide.disturbances import log_uniform
from coilwatch_lab.simulator.wide.hum import PLACES, STRONGEST_ORDERS
from coilwatch_lab.simulator.wide.operation import ORDERS, Drive, Phasors, cycle_of, phasors_of

_PATHS = 5
_DRIFTS = 4
_DAY_S = 86_400


@dataclass(frozen=True, eq=False)
class MultipathHum:
    even: Phasors
    """(orders,): each line of the core at rated flux. An odd one is given as if it were even."""
    exponents: Floats
    """(orders,): the power of the flux that each line goes as."""
    asymmetry: Floats
    """(orders,): the odd lines of a healthy unit, as shares of `even`."""
    distortion: Phasors
    """(orders,): how much each line follows the harmonics of the flux."""
    delays_s: Floats
    """(paths,)."""
    gains: Floats
    """(2, PLACES, paths × 3): from each limb, and from each winding, by each path."""
    drift_hz: Floats
    drift: Phasors
    """(drifts, orders): slow changes that no reading explains, as of humidity or clamping."""

    def lines(self, drive: Drive, softening: float) -> tuple[Phasors, Phasors]:
        flux = drive.flux[:, 1:2]
        parity = np.where(ORDERS % 2, self.asymmetry + 5 * drive.flux[0, 0].real, 1)
        distorted = 1 + self.distortion * np.abs(drive.flux[:, 2:]).sum(axis=1, keepdims=True)
        drifted = (np.exp(2j * np.pi * self.drift_hz * drive.time_s) @ self.drift).real
        growth = self.exponents * np.log(np.abs(flux)) + drifted + 1j * ORDERS * np.angle(flux)
        core = self.even * parity * distorted * np.exp(growth)
        winding = phasors_of(cycle_of(drive.current) ** 2)
        delayed = np.exp(-2j * np.pi * drive.hz * np.outer(self.delays_s / (1 - softening), ORDERS))
        sources = np.stack([core, winding])[:, None] * delayed[:, None]
        core, winding = self.gains @ sources.reshape(2, -1, ORDERS.size)
        return core, winding


def draw_multipath(rng: np.random.Generator, rated: Drive) -> MultipathHum:
    orders = np.maximum(ORDERS, 1)
    peak = np.exp(
        -0.5 * (np.log(orders / rng.choice(STRONGEST_ORDERS)) / rng.uniform(0.15, 0.5)) ** 2
    )
    tail = log_uniform(rng, 0.03, 0.7) / (1 + (orders / rng.uniform(4, 40)) ** rng.uniform(1, 4))
    amplitudes = (peak + tail) * rng.lognormal(0, 0.4, orders.size) * (ORDERS > 0)

    def scattered(*shape: int) -> Phasors:
        return rng.normal(0, np.sqrt(0.5), (*shape, 2 * orders.size)).view(complex)

    fading = np.repeat(rng.uniform(0.4, 0.8) ** np.arange(_PATHS), 3)
    return MultipathHum(
        even=amplitudes * np.exp(2j * np.pi * rng.random(orders.size)),
        exponents=np.minimum(2 + rng.uniform(0.1, 0.6) * (orders - 2), rng.uniform(5, 10)),
        asymmetry=log_uniform(rng, 0.005, 0.3) * rng.lognormal(0, 0.5, orders.size),
        distortion=np.minimum(orders, 16) * scattered(),
        delays_s=np.sort(rng.uniform(0, 0.6, _PATHS)) / rated.hz,
        gains=rng.normal(size=(2, PLACES, 3 * _PATHS)) * fading,
        drift_hz=1 / (_DAY_S * np.array([log_uniform(rng, 0.3, 60) for _ in range(_DRIFTS)])),
        drift=rng.uniform(0.02, 0.08) * np.sqrt(2 / _DRIFTS) * scattered(_DRIFTS),
    )
