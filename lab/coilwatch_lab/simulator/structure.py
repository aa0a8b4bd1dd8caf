"""A unit's modes of vibration, which carry each force to the accelerometers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.state import State

_MOUNT, _WINDING, _FRAME = range(3)

# The family's design: plausible for a small dry-type unit, and measured on none.
_DESIGN = np.array(
    [
        #                        driven by               seen along
        # part     Hz  damping   core  winding  knock    x     y     z
        [_MOUNT,   32,   0.08,   1.0,   1.0,    0.2,    0.3,  0.5,  0.6],
        [_WINDING, 225,  0.06,   0.2,   1.0,    0.2,   -0.3, -0.2, -1.0],
        [_FRAME,   340,  0.05,   1.0,   0.2,    0.6,    0.8, -0.5, -0.7],
        [_WINDING, 455,  0.06,   0.3,   0.9,    0.3,   -0.4,  0.3,  0.7],
        [_FRAME,   640,  0.04,   1.0,   0.2,    0.8,   -0.6,  0.9,  0.8],
        [_WINDING, 790,  0.05,   0.3,   0.7,    0.4,    0.3, -0.4, -0.6],
        [_FRAME,   1060, 0.04,   0.9,   0.2,    1.0,    0.9,  0.5,  0.7],
        [_FRAME,   1530, 0.03,   0.7,   0.1,    1.0,   -0.5,  0.7, -0.6],
        [_FRAME,   2300, 0.03,   0.5,   0.1,    0.9,    0.6, -0.6,  0.5],
        [_FRAME,   3700, 0.02,   0.3,   0.1,    0.7,   -0.5,  0.4, -0.4],
        [_FRAME,   5900, 0.02,   0.2,   0.1,    0.5,    0.3,  0.4,  0.3],
    ]
)  # fmt: skip
_PART = _DESIGN[:, 0].astype(int)
CORE_DRIVE, WINDING_DRIVE, KNOCK_DRIVE = _DESIGN[:, 3:6].T

# The share of its frequency that a mode of the mount, the winding and the frame loses.
_SOFTENING = {
    "loose_bolts": np.array([0.35, 0.0, 0.08]),
    "loose_winding": np.array([0.0, 0.18, 0.0]),
    "axial_deformation": np.array([0.0, 0.05, 0.0]),
}
_SOFTENING_PER_KELVIN = np.array([1e-4, 3e-4, 1e-4])
_REFERENCE_CELSIUS = 70.0


@dataclass(frozen=True, eq=False)
class Structure:
    hz: Floats
    """(phases, modes). Each phase has its own winding, and all share the mount and the frame."""
    damping: Floats
    """(modes,), as a share of critical damping."""
    shapes: Floats
    """(phases, axes, modes): how much of each mode an accelerometer sees, its gain included."""


def draw_structure(rng: np.random.Generator) -> Structure:
    modes = len(_DESIGN)
    own_winding = np.where(_PART == _WINDING, rng.lognormal(0, 0.01, (3, modes)), 1)
    placing = rng.lognormal(0, 0.08, (3, 3, modes))
    gains = rng.lognormal(0, 0.04, (3, 3, 1))
    return Structure(
        hz=_DESIGN[:, 1] * rng.lognormal(0, 0.03, modes) * own_winding,
        damping=_DESIGN[:, 2] * rng.lognormal(0, 0.15, modes),
        shapes=_DESIGN[:, 6:].T * placing * gains,
    )


def modal_response(
    structure: Structure, state: State, phase: int, faulty: bool, hz: Floats
) -> NDArray[np.complex128]:
    """Return (modes, len(hz)): each mode's acceleration for a unit force, at one phase."""
    loss = _SOFTENING_PER_KELVIN * (state.temperature - _REFERENCE_CELSIUS)
    if state.label in _SOFTENING and (faulty or state.label == "loose_bolts"):
        loss = loss + state.severity * _SOFTENING[state.label]
    natural = structure.hz[phase] * (1 - loss[_PART])
    slipping = 1 + 0.5 * state.severity_of("loose_bolts") * (_PART != _WINDING)
    ratio = hz / natural[:, None]
    squared = ratio * ratio
    friction = 2j * (structure.damping * slipping)[:, None]
    response: NDArray[np.complex128] = squared / (squared - 1 - friction * ratio)
    return response
