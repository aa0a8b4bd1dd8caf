"""Varies the tables of simulated windows beyond what the simulator does.

No simulator has every way in which a healthy hum moves. And a model that had never met a foreign
signal would give it the nearest fault, so those are a class of their own, `unknown`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from coilwatch.models.decision import Doubles
from coilwatch.schema import reference_tables as tables
from coilwatch.schema.conditions import ARC
from coilwatch.schema.reference_tables import HUM_KINDS, Row, Table
from coilwatch.schema.verdicts import NORMAL, UNKNOWN
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.pretraining.lives import HUM_FAULTS
from coilwatch_lab.simulator.wide.disturbances import log_uniform

_UNREFERENCED_SHARE = 0.35
"""Of the ultrasound, which is judged without a reference too."""
_HARD_WITH_FLUX = ("loose_winding", "short_middle", "short_lower", "axial_deformation")
"""Few units have flux sensors, so these faults are shown twice."""
_LEAST_RISE_DB = 4.0


def varied(simulated: list[Example]) -> list[Example]:
    rng = np.random.default_rng(0)
    hums = [table for table in map(_hum_of, simulated) if table is not None]
    slight, far = (partial(_drifted, most_db=most_db) for most_db in (1.0, 2.5))
    made = []
    for example in filter(_shows_its_label, simulated):
        made.append(_with_hum(example, slight, rng))
        if example.label == NORMAL:
            made.append(_with_hum(example, far if rng.random() < 0.8 else _biased, rng))
        elif Kind.FLUX in example.reference and example.label in _HARD_WITH_FLUX:
            made.append(_with_hum(example, slight, rng))
        # What flux or ultrasound shows is there, whatever has become of the hum.
        shown = (kind.definition.faults for kind in example.reference if kind not in HUM_KINDS)
        is_shown = any(example.label in faults for faults in shown)
        is_plain = is_shown or example.label == NORMAL
        if is_plain and _hum_of(example) is not None and rng.random() < 0.2:
            foreign = _with_hum(example, partial(_foreign, hums=hums), rng)
            made.append(foreign if is_shown else replace(foreign, label=UNKNOWN))
    return made


def _hum_of(example: Example) -> Table | None:
    return next((table for kind, table in example.reference.items() if kind in HUM_KINDS), None)


def _shows_its_label(example: Example) -> bool:
    """Leave out looseness that changed nothing, such as impacts that ring above a slow sampler."""
    if (hum := _hum_of(example)) is None or example.label not in HUM_FAULTS:
        return True
    rises = np.nan_to_num(hum[Row.NOW].astype(float) - hum[Row.MIDDLE])
    has_rattle = (rises[tables.PATTERNS] > hum[Row.NOW, tables.CHANCES] + 0.05).any()
    return bool(has_rattle or rises[tables.TONES].max() > _LEAST_RISE_DB)


def _with_hum(
    example: Example, change: Callable[[Table, Generator], Table], rng: Generator
) -> Example:
    reference = {
        kind: _narrowed(change(table, rng) if kind in HUM_KINDS else table, rng)
        for kind, table in example.reference.items()
    }
    if rng.random() < _UNREFERENCED_SHARE:
        reference.pop(Kind.ULTRASOUND, None)
    elif example.label == ARC and rng.random() < 0.2:
        # The arc was already there while the baseline learnt.
        for table in reference.values():
            table[Row.LIKE] = table[Row.NOW]
            table[Row.LOW :] += table[Row.NOW] - table[Row.MIDDLE]
    return replace(example, reference=reference)


def _narrowed(table: Table, rng: Generator) -> Table:
    """A baseline's samples are often medians of a second, which scatter less than windows do."""
    middle, narrowed = table[Row.MIDDLE].astype(float), table.copy()
    narrowed[Row.LOW :] = middle + min(rng.uniform(0.4, 1.4), 1) * (table[Row.LOW :] - middle)
    return narrowed


def _drifted(table: Table, rng: Generator, most_db: float, least_db: float = 0.0) -> Table:
    """Move each line by a gain of its own, and all by a common one."""
    scatter = rng.uniform(least_db, most_db)
    gains = rng.normal(0, scatter, tables.TONES.stop)
    gains[tables.BUZZ] /= 2
    return _with_tones(table, _tones(table) * 10 ** ((gains + rng.normal(0, scatter / 2)) / 20))


def _biased(table: Table, rng: Generator) -> Table:
    """Direct current in another core: odd lines beside the even ones, or a comb of low lines."""
    tones, share = _tones(table), log_uniform(rng, 0.08, 0.8)
    lines, orders = np.nan_to_num(tones[tables.LINES]), np.arange(1, tables.ORDERS + 1)
    if rng.random() < 0.5:
        added = np.convolve(lines, [0.5, 0, 0.5], "same") * (orders % 2)
        tones[tables.BUZZ] *= np.hypot(1, share)
    else:
        added = np.maximum(orders % 2, rng.random()) / (1 + (orders / rng.uniform(2, 8)) ** 3) / 2
    added *= share * rng.lognormal(0, 0.4, len(lines))
    tones[tables.LINES] = np.abs(tones[tables.LINES] + added * 1j ** rng.uniform(0, 4, len(lines)))
    return _with_tones(table, tones)


def _foreign(table: Table, rng: Generator, hums: list[Table]) -> Table:
    """The sensor has another gain, or is in another place, or is on another unit."""
    if (draw := rng.random()) < 0.25:
        return _drifted(table, rng, least_db=6, most_db=10)
    other, gain_db = hums[rng.integers(len(hums))], rng.uniform(-15, 10)
    if draw < 0.6:
        other, gain_db = table, rng.choice([1, 1, -2]) * log_uniform(rng, 7, 40)
    moved = table.copy()
    moved[Row.NOW, : tables.LOADS.start] = other[Row.NOW, : tables.LOADS.start]
    moved[Row.NOW, tables.NOISE] = np.maximum(moved[Row.NOW, tables.NOISE] + gain_db, -60)
    return _with_tones(moved, _tones(other) * 10 ** (gain_db / 20))


def _floors(table: Table) -> Doubles:
    usual_noise = np.nan_to_num(10 ** (table[Row.MIDDLE, tables.NOISE].astype(float) / 10))
    return np.asarray(usual_noise @ tables.NOISE_FLOORS + tables.LEAKAGE)


def _tones(table: Table) -> Doubles:
    """Return the amplitudes of the window's tones, without the floor that the table adds."""
    power = 10 ** (table[Row.NOW, tables.TONES].astype(float) / 10)
    return np.asarray(np.sqrt(np.maximum(power - _floors(table), 0)))


def _with_tones(table: Table, tones: Doubles) -> Table:
    moved = table.copy()
    moved[Row.NOW, tables.TONES] = 10 * np.log10(tones**2 + _floors(table))
    return moved
