"""The `modal` family: the waveforms of the forces, through the resonances of the frame."""

from dataclasses import dataclass, replace

import numpy as np

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.wide.disturbances import log_uniform
from coilwatch_lab.simulator.wide.hum import PLACES, STRONGEST_ORDERS
from coilwatch_lab.simulator.wide.operation import ORDERS, Drive, Phasors, cycle_of, phasors_of

_MODES = 28


@dataclass(frozen=True, eq=False)
class ModalHum:
    saturation: float
    """How steeply magnetostriction rises near the peak of the flux."""
    joints: float
    """The weight of the pull across the core's joints, which goes as the flux's magnitude."""
    remanence: float
    """A standing offset of the flux, which gives a healthy unit its odd harmonics."""
    mode_hz: Floats
    damping: Floats
    yielding: Floats
    """Each mode's share of a softening."""
    shapes: Floats
    """(PLACES, modes)."""
    coupling: Floats
    """(2, modes, 3): of each limb, and of each winding, to each mode."""
    colour: Floats
    """(2, 1, orders): the gain from the frame to the sensors, for the core and the windings."""

    def lines(self, drive: Drive, softening: float) -> tuple[Phasors, Phasors]:
        flux = cycle_of(drive.flux) + self.remanence
        size = np.sqrt(flux**2 + 1e-4)
        strain = flux**2 + np.exp(self.saturation * (size - 1))
        forces = phasors_of(np.stack([strain, cycle_of(drive.current) ** 2, size]))
        # The joints move against friction, so in quadrature with the strain.
        forces[0] += 1j * self.joints * forces[2]
        ratio = np.outer(drive.hz / (self.mode_hz * (1 - softening * self.yielding)), ORDERS)
        response = ratio / (1 - ratio**2 + 2j * self.damping[:, None] * ratio)
        core, winding = self.colour * (self.shapes @ (response * (self.coupling @ forces[:2])))
        return core, winding


def draw_modal(rng: np.random.Generator, rated: Drive) -> ModalHum:
    plain = ModalHum(
        saturation=rng.uniform(3, 9),
        joints=rng.uniform(0.3, 2),
        remanence=log_uniform(rng, 0.0005, 0.02),
        mode_hz=np.geomspace(70, 8_000, _MODES) * rng.lognormal(0, 0.1, _MODES),
        damping=log_uniform(rng, 0.015, 0.06) * rng.lognormal(0, 0.3, _MODES),
        yielding=rng.uniform(0.3, 1.7, _MODES),
        shapes=rng.normal(size=(PLACES, _MODES)),
        coupling=rng.normal(size=(2, _MODES, 3)),
        colour=np.ones((2, 1, ORDERS.size)),
    )
    # Enclosure, mounting and radiation give the spectrum its outline, which is drawn directly.
    octaves = np.log2(np.maximum(ORDERS, 1) / rng.choice(STRONGEST_ORDERS))
    outline_db = np.minimum(rng.uniform(4, 20) * octaves, -rng.uniform(4, 24) * octaves)
    levels = np.linalg.norm(plain.lines(rated, 0.0)[0], axis=0)
    even = np.hypot(levels[2::2], levels[1::2])
    core = 10 ** (outline_db / 20) / np.exp(np.interp(ORDERS, ORDERS[2::2], np.log(even)))
    winding = np.minimum(ORDERS, 12) ** rng.uniform(0, 1)
    return replace(plain, colour=np.stack([core, winding])[:, None])
