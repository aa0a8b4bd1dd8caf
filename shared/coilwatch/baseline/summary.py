"""One sensor's healthy past in a few kB, and the tables that set windows beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coilwatch.baseline.model import KNOWN_SHARE, UNLOADED, OperatingPoint, Past
from coilwatch.baseline.packed import PackedArrays
from coilwatch.features.measurement import TINY, Floats
from coilwatch.schema import reference_tables as tables
from coilwatch.schema.reference_tables import HUM_KINDS, Row, Table
from coilwatch.signals.sources import Kind

_MOST_COMPONENTS = 3
"""A healthy hum moves with the load, the voltage and the temperature."""
_SAMPLES_PER_COMPONENT = 4


class TableColumns(NamedTuple):
    """Where one sensor's table comes from."""

    names: tuple[str, ...]
    """Of the indicators. A hum's loads follow them."""
    signs: tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Summary:
    columns: TableColumns
    arrays: PackedArrays
    """The columns' scales and percentiles, and the directions in which the past moved."""
    first_scale: float
    """Of a flux, it is the usual level."""
    defects: float


class _Form(NamedTuple):
    """What the summaries of one kind share."""

    is_amplitude: NDArray[np.bool_]
    telling: slice
    """The columns by which a healthy state is found to be like the window."""


def summarise(kind: Kind, sensor: str, pasts: Sequence[Past], columns: TableColumns) -> Summary:
    rows, points = np.vstack([p.rows() for p in pasts]), np.vstack([p.points() for p in pasts])
    learnt = dict(zip(pasts[0].names, rows.T, strict=True))
    listed = [learnt.get(name, np.full(len(rows), nan)) for name in columns.names]
    if kind in HUM_KINDS:
        listed += [points[:, OperatingPoint._fields.index(name)] for name in tables.LOAD_COLUMNS]
    values = np.array(listed).T
    counts = np.isfinite(values).sum(axis=0)
    usual = np.sort(values, axis=0)[counts // 2, np.arange(len(counts))]
    values = np.where(np.isfinite(values), values, usual)
    values[:, counts < KNOWN_SHARE * len(rows)] = nan

    form, (scales, floors) = _form(kind), _scales_and_floors(kind, usual)
    scaled = _scaled(values, form, scales, floors, np.array(columns.signs, float))
    centre = scaled[:, form.telling].mean(axis=0)
    moved = np.nan_to_num(scaled[:, form.telling] - centre)
    count = min(len(rows) // _SAMPLES_PER_COMPONENT, _MOST_COMPONENTS, moved.shape[1] // 9)
    components = np.zeros((_MOST_COMPONENTS, len(centre)))
    components[:count] = np.linalg.svd(moved, full_matrices=False)[2][:count]
    reach = np.sort(moved @ components.T, axis=0)[[0, -1]]
    percentiles = np.quantile(scaled, [0.05, 0.5, 0.95], axis=0)
    fields = scales, floors, columns.signs, percentiles, centre, components, reach
    arrays = PackedArrays(*(np.array(one, np.float32) for one in fields))
    defects = float(np.median(learnt.get(f"{sensor}defects", 0)))
    return Summary(columns, arrays, float(scales[0]), defects)


def tables_of(
    kind: Kind, summaries: Sequence[Summary], values: Sequence[Sequence[float | None]]
) -> Table:
    """Return a table for each summary, from a window's values in the order of its columns."""
    form = _form(kind)
    pasts = PackedArrays.stack([one.arrays for one in summaries])
    scales, floors, signs, percentiles, centre, components, reach = pasts
    now = _scaled(np.array(values, float), form, scales, floors, signs)
    table = np.empty((len(now), len(Row), now.shape[1]), np.float32)
    table[:, Row.NOW] = now
    table[:, Row.LOW :] = percentiles
    table[:, Row.LIKE] = table[:, Row.MIDDLE]
    moved = now[:, form.telling] - centre
    moved[np.isnan(moved)] = 0
    steps = (components * moved[:, None]).sum(axis=2)
    steps = np.minimum(np.maximum(steps, reach[:, 0]), reach[:, 1])
    table[:, Row.LIKE, form.telling] = centre + (steps[..., None] * components).sum(axis=1)
    return np.minimum(np.maximum(table, -1e3), 1e3).astype(np.float16)


@cache
def _form(kind: Kind) -> _Form:
    is_amplitude, telling = np.isin(tables.COLUMNS[kind], ("level", "noise")), 0
    if kind in HUM_KINDS:
        is_amplitude[: tables.PATTERNS.start] = is_amplitude[tables.LOADS] = True
        telling = 32
    elif kind is Kind.FLUX:
        telling = tables.SHAPE.stop
    return _Form(is_amplitude, slice(telling))


def _scales_and_floors(kind: Kind, usual: Floats) -> tuple[Floats, Floats]:
    scales, floors = np.maximum(usual, TINY), np.full(len(usual), tables.LEAKAGE)
    if kind in HUM_KINDS:
        power = np.nan_to_num(usual) ** 2
        hum = power[tables.LINES].sum() + TINY
        scales[: tables.PATTERNS.start] = hum**0.5
        floors[tables.TONES] += power[tables.NOISE] / hum @ tables.NOISE_FLOORS
        floors[tables.NOISE] = tables.LEAKAGE / 10
        floors[tables.LOADS] = UNLOADED**2
    elif kind is Kind.FLUX:
        scales[:] = scales[tables.SHAPE.stop]
    return scales, floors


def _scaled(values: Floats, form: _Form, scales: Floats, floors: Floats, signs: Floats) -> Floats:
    decibels = 10 * np.log10((values / scales) ** 2 + floors)
    return np.where(form.is_amplitude, decibels, values * signs)
