"""The windings of a 50 kVA, 1/0.4 kV unit, and what its flux sensors pick up from each current."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from coilwatch_lab.simulator.field import Coil, Core, Floats, field_at

HV_TURNS = 201
FAULT_TURNS = 2
_RATED_PEAK_A = np.sqrt(2) * 50_000 / (np.sqrt(3) * 1_000)
_FULL_COMPRESSION = 0.10

CORE = Core(limb_radius=0.0575, window_height=0.430)
_LV_INNER = CORE.limb_radius + 0.030
_LV_THICKNESS = 0.015
_HV_INNER = _LV_INNER + _LV_THICKNESS + 0.030
_HV_THICKNESS = 0.0225
_HV_OUTER = _HV_INNER + _HV_THICKNESS
_OUTER_SHORTFALL = 0.116 - 0.102
"""The upper section's outer half is this much shorter, and the gap below it as much wider."""
_LAYERS = 4
_ROWS = 40


@dataclass(frozen=True)
class Windings:
    """One unit as built, in metres. The defaults are the drawing."""

    lv_height: float = 0.350
    lower_height: float = 0.174
    section_gap: float = 0.020
    upper_height: float = 0.116
    hv_offset: float = 0.0
    """Of the high-voltage winding's centre, above the window's."""
    sensor_heights: tuple[float, ...] = (0.365, 0.215, 0.065)
    sensor_standoff: float = 0.015
    sensor_tilts: tuple[float, ...] = (0.0, 0.0, 0.0)
    """In radians. A tilted sensor reads a little of the axial field."""

    @property
    def hv_height(self) -> float:
        return self.lower_height + self.section_gap + self.upper_height

    @property
    def hv_bottom(self) -> float:
        return (CORE.window_height - self.hv_height) / 2 + self.hv_offset


def draw_windings(rng: np.random.Generator) -> Windings:
    """Build to about a millimetre, and place the sensors to about three."""
    drawing = Windings()
    return Windings(
        lv_height=rng.normal(drawing.lv_height, 0.001),
        lower_height=rng.normal(drawing.lower_height, 0.0007),
        section_gap=rng.normal(drawing.section_gap, 0.0007),
        upper_height=rng.normal(drawing.upper_height, 0.0007),
        hv_offset=rng.normal(0, 0.001),
        sensor_heights=tuple(rng.normal(drawing.sensor_heights, 0.003).tolist()),
        sensor_standoff=drawing.sensor_standoff + rng.uniform(-0.002, 0.002),
        sensor_tilts=tuple(rng.normal(0, np.radians(2), 3).tolist()),
    )


@lru_cache(maxsize=4096)
def lv_pickup(windings: Windings) -> Floats:
    """Return mT at each sensor, for the low-voltage winding's rated peak current."""
    bottom = (CORE.window_height - windings.lv_height) / 2
    rows = _spaced(bottom, windings.lv_height, 2 * _ROWS)
    # Its ampere-turns balance the high-voltage winding's, so its own turn count drops out.
    return _pickup(windings, Coil(_spaced(_LV_INNER, _LV_THICKNESS, _LAYERS), rows, HV_TURNS))


@lru_cache(maxsize=4096)
def hv_pickup(windings: Windings, deformation: float) -> Floats:
    """Return the same for the high-voltage winding, at a severity of axial deformation."""
    return np.asarray(sum(_pickup(windings, coil) for coil in hv_sections(windings, deformation)))


def hv_sections(windings: Windings, deformation: float) -> list[Coil]:
    """Return the lower section, and the upper one's inner and outer halves, all wound alike."""
    half = _HV_THICKNESS / 2
    outer_height = windings.upper_height - _OUTER_SHORTFALL
    turns_a_metre = HV_TURNS / (2 * windings.lower_height + windings.upper_height + outer_height)
    lower = _spaced(windings.hv_bottom, windings.lower_height, _ROWS)
    sections = [_hv_coil(lower, 2 * windings.lower_height * turns_a_metre)]
    top = windings.hv_bottom + windings.hv_height
    for radius, height in ((_HV_INNER, windings.upper_height), (_HV_INNER + half, outer_height)):
        # Short-circuit forces point to the winding's middle, so it is the top that comes down.
        rows = _spaced(top - height, height * (1 - _FULL_COMPRESSION * deformation), _ROWS)
        sections.append(Coil(_spaced(radius, half, _LAYERS // 2), rows, height * turns_a_metre))
    return sections


@lru_cache(maxsize=4096)
def fault_pickup(windings: Windings, site: float) -> Floats:
    """Return the same for two turns, at the share `site` of the high-voltage winding's height."""
    height = windings.hv_bottom + site * windings.hv_height
    return _pickup(windings, _hv_coil(np.array([height]), FAULT_TURNS))


def _hv_coil(rows: Floats, turns: float) -> Coil:
    return Coil(_spaced(_HV_INNER, _HV_THICKNESS, _LAYERS), rows, turns)


def _spaced(start: float, length: float, count: int) -> Floats:
    return start + length * (np.arange(count, dtype=float) + 0.5) / count


def _pickup(windings: Windings, coil: Coil) -> Floats:
    radius = _HV_OUTER + windings.sensor_standoff
    radial, axial = field_at(coil, CORE, radius, np.array(windings.sensor_heights))
    tilts = np.array(windings.sensor_tilts)
    sensed: Floats = 1e3 * _RATED_PEAK_A * (radial * np.cos(tilts) + axial * np.sin(tilts))
    return sensed
