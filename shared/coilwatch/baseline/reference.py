"""The reference that a model judges a window against, drawn from the asset's baseline.

It is derived from the samples that the baseline stores anyway, so it adds nothing to the state.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from coilwatch.baseline.channels import learnt_channels
from coilwatch.baseline.detector import Baseline
from coilwatch.baseline.model import UNLOADED
from coilwatch.baseline.observation import Observation, OperatingReadings
from coilwatch.baseline.reservoir import Reservoir
from coilwatch.baseline.summary import Summary, TableColumns, tables_of
from coilwatch.features.catalogue import JOINER, channel_names, name_of
from coilwatch.schema import reference_tables as tables
from coilwatch.schema.reference_tables import HUM_KINDS, Reference, Row, Table
from coilwatch.signals.captures import Capture
from coilwatch.signals.channel_matching import match_channels
from coilwatch.signals.sources import Kind, Source, kept_on_source

_NO_READINGS = OperatingReadings()
_PHASES = (("a", ""), ("b", ""), ("c", ""))


class _Part(NamedTuple):
    """One sensor of a window, with the summary of its past."""

    kind: Kind
    summary: Summary
    values: list[float | None]


Draft = Sequence[_Part]
"""What `references_from` needs of one window."""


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
    return references_from([draft_reference(baseline, capture, indicators, readings)])[0]


def draft_reference(
    baseline: Baseline,
    capture: Capture,
    indicators: Mapping[str, float],
    readings: OperatingReadings = _NO_READINGS,
) -> Draft:
    frozen = [one for one in baseline.reservoirs if one.frozen and one.kind in tables.COLUMNS]
    if not frozen:
        return ()
    observation = Observation.of(indicators, readings)
    sources = {s.kind: s for s in capture.sources if _has_learnt_units(baseline, s)}
    # Where a sensor has several reservoirs, that with the most indicators comes last.
    fullest = {r.sensor: r for r in sorted(frozen, key=lambda r: len(r.names))}.values()
    valid = (one for one in fullest if one.kind in sources and one.sensor in observation.sensors)
    return [part for one in valid if (part := _part(one, sources[one.kind], observation))]


def references_from(drafts: Sequence[Draft]) -> list[Reference]:
    """Finish many references for little more than the price of one. None affects another."""
    by_kind: dict[Kind, list[_Part]] = {}
    for part in chain.from_iterable(drafts):
        by_kind.setdefault(part.kind, []).append(part)
    made = {
        kind: iter(tables_of(kind, [one.summary for one in parts], [one.values for one in parts]))
        for kind, parts in by_kind.items()
    }
    return [_most_changed([(one.kind, next(made[one.kind])) for one in draft]) for draft in drafts]


def _most_changed(candidates: Sequence[tuple[Kind, Table]]) -> Reference:
    rivals: dict[Kind, list[tuple[Kind, Table]]] = {}
    for kind, table in candidates:
        rivals.setdefault(HUM_KINDS[0] if kind in HUM_KINDS else kind, []).append((kind, table))
    return dict(max(some, key=_change) if some[1:] else some[0] for some in rivals.values())


def _has_learnt_units(baseline: Baseline, source: Source) -> bool:
    now, learnt = learnt_channels(source), baseline.channels.get(source.kind, ())
    pairs = zip(now, learnt, strict=False)
    return now is learnt or all(then.unit in (None, one.unit) for one, then in pairs)


def _part(reservoir: Reservoir, source: Source, observation: Observation) -> _Part | None:
    kind, indicators = source.kind, observation.indicators
    columns = _columns(kind, reservoir.sensor, reservoir.names, _flux_channels(source))
    if columns is None:
        return None
    summary = reservoir.summary(columns)
    values = [*map(indicators.get, columns.names)]
    if kind in HUM_KINDS:
        # A dead axis takes power away, and a clipped one adds harmonics.
        if abs(indicators.get(f"{reservoir.sensor}defects", 0) - summary.defects) > 0.5:
            return None
        values += [getattr(observation.point, name) for name in tables.LOAD_COLUMNS]
    elif kind is Kind.FLUX:
        level = (values[tables.SHAPE.stop] or 0) / summary.first_scale
        if not (level > UNLOADED and observation.is_steady(reservoir.sensor)):
            return None
    return _Part(kind, summary, values)


@kept_on_source
def _flux_channels(source: Source) -> tuple[str, ...]:
    """Return the names of three flux channels in a table's order, or else none."""
    if source.kind is not Kind.FLUX or len(source.channels) != 3:
        return ()
    orders = (match_channels(source, 3, places) for places in (tables.FLUX_PLACES, _PHASES))
    return tuple(channel_names(source)[index] for index in next(filter(None, orders), ()))


@lru_cache(maxsize=1024)
def _columns(
    kind: Kind, sensor: str, learnt: tuple[str, ...], channels: tuple[str, ...]
) -> TableColumns | None:
    """Return None if the sensor is not one that a table can describe."""
    quantities = tables.COLUMNS[kind]
    names, signs = [sensor + quantity for quantity in quantities], [1] * len(quantities)
    needed = names
    if kind in HUM_KINDS:
        del names[tables.LOADS]
        needed = [names[tables.LEAST_ORDER - 1], names[tables.NOISE][0]]
    elif kind is Kind.FLUX:
        if not channels:
            return None
        for place, pair in enumerate(zip(channels, channels[1:] + channels[:1], strict=True)):
            step = 1 if name_of(Kind.FLUX, JOINER.join(pair), "in_phase") in learnt else -1
            names[place] = name_of(Kind.FLUX, pair[0], "share")
            for column in (place + 3, place + 6):
                names[column] = name_of(Kind.FLUX, JOINER.join(pair[::step]), quantities[column])
            signs[place + 6] = step
    # The learnt names serve for the equal ones, so that an asset holds each once.
    held = dict(zip(learnt, learnt, strict=True))
    if not held.keys() >= {*needed}:
        return None
    return TableColumns(tuple(map(held.get, names, names)), tuple(signs))


def _change(found: tuple[Kind, Table]) -> float:
    """Return a rough size of the largest rise, in dB, by which to choose among sensors."""
    kind, table = found
    rises = np.nan_to_num(table[Row.NOW].astype(float) - table[Row.HIGH])
    if kind in HUM_KINDS:
        chances = np.nan_to_num(table[Row.NOW, tables.CHANCES])
        return float(max(rises[tables.TONES].max(), 20 * (rises[tables.PATTERNS] - chances).max()))
    return float(rises[-1])
