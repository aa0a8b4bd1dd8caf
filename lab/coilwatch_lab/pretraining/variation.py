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

Change = Callable[[Table, Generator], Table]

_CHANGED_SHARE = 0.75
"""Of the healthy windows: those that are shown again with a far larger change."""
_BUZZING_SHARE = 0.1
"""Of the healthy windows: those that are shown again as a core that buzzes at one line."""
_UNREFERENCED_SHARE = 0.35
"""Of the ultrasound, which is judged without a reference too."""
_HARD_WITH_FLUX = ("loose_winding", "short_middle", "short_lower", "axial_deformation")
"""Few units have flux sensors, so these faults are shown twice."""
_LEAST_RISE_DB = 5.0


def varied(simulated: list[Example], seed: int) -> list[Example]:
    rng = np.random.default_rng(seed)
    hums = [table for table in map(_hum_of, simulated) if table is not None]
    slight, far = (partial(_drifted, most_db=most_db) for most_db in (1.0, 2.5))
    healthy_changes: list[Change] = [far, far, _interfered, _tilted, _biased]
    made = []
    for example in simulated:
        made.append(_with_hum(example, slight, rng))
        if example.label == NORMAL:
            if rng.random() < _CHANGED_SHARE:
                change = healthy_changes[rng.integers(len(healthy_changes))]
                made.append(_with_hum(example, change, rng))
            if _hum_of(example) is not None and rng.random() < _BUZZING_SHARE:
                buzzing = replace(_with_hum(example, _buzzing, rng), label="loose_core")
                made += [buzzing] * is_visible(buzzing, example)
        elif Kind.FLUX in example.reference and example.label in _HARD_WITH_FLUX:
            made.append(_with_hum(example, slight, rng))
        # What flux or ultrasound shows is there, whatever has become of the hum.
        shown = (kind.definition.faults for kind in example.reference if kind not in HUM_KINDS)
        is_shown = any(example.label in faults for faults in shown)
        is_plain = is_shown or example.label == NORMAL
        if is_plain and _hum_of(example) is not None and rng.random() < 0.15:
            foreign = _with_hum(example, partial(_foreign, hums=hums), rng)
            made.append(foreign if is_shown else replace(foreign, label=UNKNOWN))
    return made


def _hum_of(example: Example) -> Table | None:
    return next((table for kind, table in example.reference.items() if kind in HUM_KINDS), None)


def is_visible(example: Example, twin: Example | None) -> bool:
    """Return False for looseness that changed nothing, such as impacts above a slow sampler.

    `twin` is the same moment with no fault, so that a rise with the load is not taken for one.
    """
    if (hum := _hum_of(example)) is None or example.label not in HUM_FAULTS:
        return True
    rises = _rises(hum)
    if twin and (healthy := _hum_of(twin)) is not None:
        rises -= np.maximum(_rises(healthy), 0)
    has_rattle = (rises[tables.PATTERNS] > hum[Row.NOW, tables.CHANCES] + 0.05).any()
    return bool(has_rattle or rises[tables.TONES].max() > _LEAST_RISE_DB)


def _rises(table: Table) -> Doubles:
    return np.asarray(np.nan_to_num(table[Row.NOW].astype(float) - table[Row.MIDDLE]))


def _with_hum(example: Example, change: Change, rng: Generator) -> Example:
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
    moved = _with_tones(table, _tones(table) * 10 ** ((gains + rng.normal(0, scatter / 2)) / 20))
    # High harmonics beat with each other, so a hum's own pattern moves with its lines.
    moved[Row.NOW, tables.PATTERNS.start] *= rng.lognormal(0, min(scatter, 2.5) / 8)
    return moved


def _interfered(table: Table, rng: Generator) -> Table:
    """A line is a sum over paths. Where those nearly cancel, a small shift moves it by many dB."""
    tones, orders = _tones(table), tables.ORDERS
    power = np.nan_to_num(tones[tables.LINES]) ** 2
    nearby = np.sqrt(np.convolve(power, np.array([1, 0, 2, 0, 2, 0, 2, 0, 1]) / 8, "same"))
    shifts = rng.uniform(0.05, 0.25) * nearby * rng.normal(size=2 * orders).view(complex)
    tones[tables.LINES] = np.abs(tones[tables.LINES] + shifts)
    return _with_tones(table, tones)


def _tilted(table: Table, rng: Generator) -> Table:
    """The nearer a core is to saturation, the more its high lines gain over its low ones."""
    heights = np.ones(tables.TONES.stop)
    orders = np.arange(1, tables.ORDERS + 1)
    heights[tables.LINES] = np.minimum(orders / rng.uniform(10, 32), 1) ** rng.uniform(0.4, 1)
    tilted = _with_tones(table, _tones(table) * 10 ** (rng.uniform(-6, 6) * heights / 20))
    return _drifted(tilted, rng, most_db=1.0)


def _buzzing(table: Table, rng: Generator) -> Table:
    """One strong even line grows, but not 2f, which the load alone can raise as far."""
    tones, places = _tones(table), np.arange(3, 32, 2)
    odds = np.nan_to_num(tones[places]) + 1e-9
    tones[rng.choice(places, p=odds / odds.sum())] *= log_uniform(rng, 2.5, 6)
    return _drifted(_with_tones(table, tones), rng, most_db=1.0)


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
