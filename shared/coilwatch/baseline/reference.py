"""The reference that a model judges a window against, drawn from the asset's baseline.

It is derived from the samples that the baseline stores anyway, so it adds nothing to the state.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import nan
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from coilwatch.baseline.channels import learnt_channels
from coilwatch.baseline.detector import Baseline
from coilwatch.baseline.model import OperatingPoint, Past
from coilwatch.baseline.observation import Observation, OperatingReadings
from coilwatch.baseline.reservoir import Reservoir
from coilwatch.baseline.samples import Samples
from coilwatch.features.catalogue import JOINER, channel_names, name_of
from coilwatch.features.measurement import TINY, Floats
from coilwatch.schema import reference_tables as tables
from coilwatch.schema.reference_tables import HUM_KINDS, Reference, Row, Table
from coilwatch.signals.captures import Capture
from coilwatch.signals.channel_matching import match_channels
from coilwatch.signals.sources import Kind, Source

_NO_READINGS = OperatingReadings()
_PHASES = (("a", ""), ("b", ""), ("c", ""))
_MOST_COMPONENTS = 3
"""A healthy hum moves with the load, the voltage and the temperature."""
_SAMPLES_PER_COMPONENT = 4
_UNLOADED = 0.1
"""Of the usual load. Below it the windings are silent, and the flux is that of stray fields."""
_KNOWN_SHARE = 0.6
"""A column is used only if this share of the past has it."""


@dataclass(frozen=True, eq=False)
class _Columns:
    """Where one sensor's table comes from. Like sensors share it."""

    names: tuple[str, ...]
    """Of the indicators. A hum's loads follow them."""
    signs: Floats
    is_amplitude: NDArray[np.bool_]
    telling: slice
    """The columns by which a healthy state is found to be like the window."""


@dataclass(frozen=True, eq=False)
class _Summary:
    """One sensor's healthy past in 3 kB: percentiles, and the directions in which it moved."""

    columns: _Columns
    scales: Floats
    floors: Floats
    percentiles: Floats
    centre: Floats
    components: Floats
    reach: Floats
    """(2, components): how far the past went along each."""
    defects: float

    def table(self, values: Floats) -> Table:
        table = np.empty((len(Row), len(values)), np.float32)
        table[Row.NOW] = now = _scaled(values, self.columns, self.scales, self.floors)
        table[Row.LOW :] = self.percentiles
        table[Row.LIKE] = table[Row.MIDDLE]
        moved = now[self.columns.telling] - self.centre
        moved[np.isnan(moved)] = 0
        steps = np.minimum(np.maximum(self.components @ moved, self.reach[0]), self.reach[1])
        table[Row.LIKE, self.columns.telling] = self.centre + steps @ self.components
        return np.clip(table, -1e3, 1e3).astype(np.float16)


_SUMMARIES: WeakKeyDictionary[Samples, tuple[tuple[Samples, ...], _Summary]] = WeakKeyDictionary()
"""By a reservoir's samples, with its added states. An entry lives as long as its baseline."""


def reference_of(
    baseline: Baseline,
    capture: Capture,
    indicators: Mapping[str, float],
    readings: OperatingReadings = _NO_READINGS,
) -> Reference:
    """Return a table for each kind that is commissioned, and valid in the window's `indicators`.

    Of several sensors of hum or of ultrasound, it is that of the one which has changed most.
    The load is known from any flux or current in the window, or else from `readings`.
    """
    frozen = [one for one in baseline.reservoirs if one.frozen and one.kind in tables.COLUMNS]
    if not frozen:
        return tables.NO_REFERENCE
    observation = Observation.of(indicators, readings)
    sources = {s.kind: s for s in capture.sources if _has_learnt_units(baseline, s)}
    found: dict[Kind, list[tuple[Kind, Table]]] = {}
    # Where a sensor has several reservoirs, that with the most indicators comes last.
    for reservoir in {r.sensor: r for r in sorted(frozen, key=lambda r: len(r.names))}.values():
        kind = reservoir.kind
        if kind in sources and reservoir.sensor in observation.sensors:
            table = _table(reservoir, sources[kind], observation)
            if table is not None:
                found.setdefault(HUM_KINDS[0] if kind in HUM_KINDS else kind, []).append(
                    (kind, table)
                )
    return dict(max(some, key=_change) if some[1:] else some[0] for some in found.values())


def _has_learnt_units(baseline: Baseline, source: Source) -> bool:
    pairs = zip(learnt_channels(source), baseline.channels.get(source.kind, ()), strict=False)
    return all(learnt.unit in (None, now.unit) for now, learnt in pairs)


def _table(reservoir: Reservoir, source: Source, observation: Observation) -> Table | None:
    columns = _columns(source, reservoir.sensor, reservoir.names)
    if columns is None:
        return None
    states, summary = _SUMMARIES.get(reservoir.samples, ((), None))
    if summary is None or states != reservoir.states or summary.columns.names != columns.names:
        summary = _summarise(reservoir, columns)
        _SUMMARIES[reservoir.samples] = reservoir.states, summary
    indicators = observation.indicators
    values = [indicators.get(name, nan) for name in columns.names]
    if source.kind in HUM_KINDS:
        # A dead axis takes power away, and a clipped one adds harmonics.
        if abs(indicators.get(f"{reservoir.sensor}defects", 0) - summary.defects) > 0.5:
            return None
        values += [getattr(observation.point, name) for name in tables.LOAD_COLUMNS]
    elif source.kind is Kind.FLUX:
        level = values[tables.SHAPE.stop] / summary.scales[tables.SHAPE.stop]
        if not (level > _UNLOADED and observation.is_steady(reservoir.sensor)):
            return None
    return summary.table(np.array(values))


@lru_cache(maxsize=1024)
def _columns(source: Source, sensor: str, learnt: tuple[str, ...]) -> _Columns | None:
    """Return None if the sensor is not one that a table can describe."""
    quantities = tables.COLUMNS[source.kind]
    names, signs = [sensor + quantity for quantity in quantities], np.ones(len(quantities))
    is_amplitude = np.isin(quantities, ("level", "noise"))
    needed, telling = names, slice(0, 0)
    if source.kind in HUM_KINDS:
        del names[tables.LOADS]
        needed, telling = [names[tables.LEAST_ORDER - 1], names[tables.NOISE][0]], slice(0, 32)
        is_amplitude[: tables.PATTERNS.start] = is_amplitude[tables.LOADS] = True
    elif source.kind is Kind.FLUX:
        places = (match_channels(source.channels, 3, one) for one in (tables.FLUX_PLACES, _PHASES))
        if len(source.channels) != 3 or not (order := next(filter(None, places), None)):
            return None
        channels, telling = [channel_names(source)[index] for index in order], tables.SHAPE
        for place, pair in enumerate(zip(channels, channels[1:] + channels[:1], strict=True)):
            step = 1 if name_of(Kind.FLUX, JOINER.join(pair), "in_phase") in learnt else -1
            names[place] = name_of(Kind.FLUX, pair[0], "share")
            for column in (place + 3, place + 6):
                names[column] = name_of(Kind.FLUX, JOINER.join(pair[::step]), quantities[column])
            signs[place + 6] = step
    return _Columns(tuple(names), signs, is_amplitude, telling) if {*needed} <= {*learnt} else None


def _summarise(reservoir: Reservoir, columns: _Columns) -> _Summary:
    pasts = [Past(reservoir.names, one) for one in (reservoir.samples, *reservoir.states)]
    rows, points = np.vstack([p.rows() for p in pasts]), np.vstack([p.points() for p in pasts])
    learnt = dict(zip(reservoir.names, rows.T, strict=True))
    listed = [learnt.get(name, np.full(len(rows), nan)) for name in columns.names]
    if reservoir.kind in HUM_KINDS:
        listed += [points[:, OperatingPoint._fields.index(name)] for name in tables.LOAD_COLUMNS]
    values = np.array(listed).T
    counts = np.isfinite(values).sum(axis=0)
    usual = np.sort(values, axis=0)[counts // 2, np.arange(len(counts))]
    values = np.where(np.isfinite(values), values, usual)
    values[:, counts < _KNOWN_SHARE * len(rows)] = nan

    scales, floors = np.maximum(usual, TINY), np.full(len(usual), tables.LEAKAGE)
    if reservoir.kind in HUM_KINDS:
        power = np.nan_to_num(usual) ** 2
        hum = power[tables.LINES].sum() + TINY
        scales[: tables.PATTERNS.start] = hum**0.5
        floors[tables.TONES] += power[tables.NOISE] / hum @ tables.NOISE_FLOORS
        floors[tables.NOISE] = tables.LEAKAGE / 10
        floors[tables.LOADS] = _UNLOADED**2
    elif reservoir.kind is Kind.FLUX:
        scales[:] = scales[tables.SHAPE.stop]
    scaled = _scaled(values, columns, scales, floors)

    centre = scaled[:, columns.telling].mean(axis=0)
    moved = np.nan_to_num(scaled[:, columns.telling] - centre)
    count = min(len(rows) // _SAMPLES_PER_COMPONENT, _MOST_COMPONENTS, moved.shape[1] // 9)
    components = np.linalg.svd(moved, full_matrices=False)[2][:count]
    steps = moved @ components.T
    percentiles = np.quantile(scaled, [0.05, 0.5, 0.95], axis=0)
    parts = scales, floors, percentiles, centre, components, np.sort(steps, axis=0)[[0, -1]]
    defects = float(np.median(learnt.get(f"{reservoir.sensor}defects", 0)))
    scales, floors, percentiles, centre, components, reach = (p.astype(np.float32) for p in parts)
    return _Summary(columns, scales, floors, percentiles, centre, components, reach, defects)


def _scaled(values: Floats, columns: _Columns, scales: Floats, floors: Floats) -> Floats:
    decibels = 10 * np.log10((values / scales) ** 2 + floors)
    return np.where(columns.is_amplitude, decibels, values * columns.signs)


def _change(found: tuple[Kind, Table]) -> float:
    """Return a rough size of the largest rise, in dB, by which to choose among sensors."""
    kind, table = found
    rises = np.nan_to_num(table[Row.NOW].astype(float) - table[Row.HIGH])
    if kind in HUM_KINDS:
        chances = np.nan_to_num(table[Row.NOW, tables.CHANCES])
        return float(max(rises[tables.TONES].max(), 20 * (rises[tables.PATTERNS] - chances).max()))
    return float(rises[-1])
