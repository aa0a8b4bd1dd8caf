"""Indicators of a hum, heard by an accelerometer or a microphone, over its whole spectrum.

Power is summed over the axes of a sensor, so that turning the sensor changes nothing.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from coilwatch.features import harmonics, phase_pattern
from coilwatch.features.measurement import (
    TINY,
    ChannelSets,
    Columns,
    Floats,
    Measured,
    SourceBatch,
    columns_of,
    each_alone,
)
from coilwatch.kinds.definition import QuantityDefinition
from coilwatch.signals.recipe import CYCLES

TRENDED_ORDERS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14)
SURVEYED = ("level", "2f", "4f", "6f", "8f", "10f", "12f")
GRAVITY = ("gravity_1", "gravity_2", "gravity_3")

_SINGLE_LINES = 64
_TOP_ORDER = 108
"""The highest harmonic that stays in a window's passband at any pace."""
_LOW_ORDERS = 30
"""`odd_to_even`, `complexity` and `broadband` take the harmonics up to this one."""
_LEVEL_BINS = 100 * CYCLES


def _bands(prefix: str, edges: tuple[int, ...]) -> dict[str, range]:
    return {f"{prefix}_{low + 1}_{high}": range(low + 1, high + 1) for low, high in pairwise(edges)}


NOISE_BANDS = _bands("noise", (0, 2, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, _TOP_ORDER))
BUZZ_BANDS = _bands("buzz", (16, 24, 32, 48, 64, 80, _TOP_ORDER))
"""Faint impacts lift many high harmonics a little, which shows in their sum before any one."""

QUANTITIES = {
    "level": QuantityDefinition("RMS"),
    "broadband": QuantityDefinition("RMS of all that is no line harmonic"),
    "noise": QuantityDefinition("noise beside the 2f and 4f lines"),
    "odd_to_even": QuantityDefinition(
        "odd harmonics as a share of even ones", "%", spread=6, only_rises=True
    ),
    "complexity": QuantityDefinition("entropy of the power among the harmonics", "bit"),
    "rattle": QuantityDefinition(
        "impacts that keep to the line's phase", "dB", spread=0.15, only_rises=True
    ),
    "rattle_chance": QuantityDefinition("rattle that random impacts would give", "dB"),
    "impacts": QuantityDefinition(
        "impacts that differ from cycle to cycle, but keep to the line's phase",
        "dB",
        spread=0.15,
        only_rises=True,
    ),
    "impacts_chance": QuantityDefinition("impacts that chance would give", "dB", trended=False),
    "prominence": QuantityDefinition(
        "the clearest harmonic, over the noise beside it", "dB", trended=False
    ),
    "clock_error": QuantityDefinition("line frequency above nominal, by the sensor's clock", "%"),
    "defects": QuantityDefinition("channels that are dead or clipped", "", trended=False),
    **{
        name: QuantityDefinition(f"steady reading of axis {name[-1]}", trended=False)
        for name in GRAVITY
    },
    **{
        name: QuantityDefinition(
            f"noise between the harmonics, {band[0]}f to {band[-1]}f", trended=False
        )
        for name, band in NOISE_BANDS.items()
    },
    **{
        name: QuantityDefinition(
            f"amplitude of the harmonics from {band[0]}f to {band[-1]}f together"
        )
        for name, band in BUZZ_BANDS.items()
    },
}
_OF_AN_AXIS = (
    "level",
    "broadband",
    "noise",
    "odd_to_even",
    "complexity",
    "rattle",
    "rattle_chance",
)


class _Plan(NamedTuple):
    quantities: tuple[str, ...]
    """The single lines, the buzz bands and the noise bands."""
    summing: Floats
    """From the power of the harmonics and of the noise beside them, to that of the quantities."""


def measure_hum(batch: SourceBatch) -> Measured:
    """Measure each sensor in full, and each axis of one in the quantities that have a trend."""
    usable, valid = batch.channels(clipped=True), batch.channels()
    sensors = tuple(axes for axes in batch.sensors if not set(axes).isdisjoint(usable))
    axes = each_alone([axis for some in sensors if len(some) > 1 for axis in some if axis in valid])
    mixing = _mixing(sensors + axes, len(batch.defects))
    top, count = min(batch.top_order, _TOP_ORDER), len(sensors)

    sizes = np.abs(harmonics.spectrum_of(batch.signals)).astype(float)
    power = mixing @ (sizes * sizes)
    paces = harmonics.pace_of_comb(power[:, :count].sum(axis=1), top, batch.paces)
    bins, gains = harmonics.harmonic_bins(paces, max(top, _LOW_ORDERS))
    lines = harmonics.at_bins(power, bins) * gains**2 + TINY
    around = (bins + harmonics.BESIDE[:, None]).reshape(len(bins), 1, -1)
    beside = harmonics.at_bins(power, around).reshape(*lines.shape[:2], 4, -1).sum(axis=2) / 4

    summary = _summary(power, lines, beside)
    bursts = phase_pattern.impacts(batch.signals, mixing, summary["level"], top, paces)
    summary |= dict(
        zip(("rattle", "rattle_chance", "impacts", "impacts_chance"), bursts, strict=True)
    )
    clearest = min(top, _LOW_ORDERS)
    summary["prominence"] = 10 * np.log10((lines / (beside + TINY))[..., :clearest].max(axis=2))
    summary["clock_error"] = np.repeat(100 * (paces[:, None] - 1), len(mixing), axis=1)
    defects = mixing @ [defect is not None for defect in batch.defects]
    summary["defects"] = np.repeat(defects[None], len(paces), axis=0)

    plan = _plan(top)
    both = np.concatenate([lines[:, :count, :top], beside[:, :count, :top]], axis=2)
    whole = columns_of(sensors, **{name: values[:, :count] for name, values in summary.items()})
    columns = [Columns(plan.quantities, sensors, np.sqrt(both @ plan.summing)), whole]
    if axes:
        shown = np.sqrt(lines[:, count:, [order - 1 for order in TRENDED_ORDERS]])
        columns.append(Columns(harmonics.harmonic_names(TRENDED_ORDERS), axes, shown))
        columns.append(columns_of(axes, **{name: summary[name][:, count:] for name in _OF_AN_AXIS}))
    if triaxial := tuple(axes for axes in sensors if len(axes) == len(GRAVITY)):
        columns.append(Columns(GRAVITY, triaxial, batch.signals.mean(axis=2)[:, triaxial]))
    return Measured(columns, paces)


def _summary(power: Floats, lines: Floats, beside: Floats) -> dict[str, Floats]:
    low = lines[..., :_LOW_ORDERS]
    odd, even = low[..., ::2].sum(axis=2), low[..., 1::2].sum(axis=2)
    shares = low / (odd + even)[..., None]
    whole = power[..., :_LEVEL_BINS].sum(axis=2) / harmonics.HANN_BINS
    return {
        "level": np.sqrt(whole / 2),
        "broadband": np.sqrt(np.maximum(whole - odd - even, 0) / 2),
        "noise": np.sqrt((beside[..., 1] + beside[..., 3]) / 2),
        "odd_to_even": 100 * np.sqrt(odd / even),
        "complexity": -(shares * np.log2(shares)).sum(axis=2),
    }


def _mixing(rows: ChannelSets, channels: int) -> Floats:
    """(rows, channels): 1 where a row sums a channel's power."""
    return np.array([[float(channel in row) for channel in range(channels)] for row in rows])


@cache
def _plan(top: int) -> _Plan:
    orders = np.arange(1, top + 1)
    none = np.zeros(top)
    weights = {f"{n}f": [orders == n, none] for n in orders[:_SINGLE_LINES]}
    for name, band in BUZZ_BANDS.items():
        if band[0] + 3 <= top:
            weights[name] = [np.isin(orders, band), none]
    for name, band in NOISE_BANDS.items():
        if band[0] <= top:
            weights[name] = [none, np.isin(orders, band) / np.isin(orders, band).sum()]
    return _Plan(tuple(weights), np.array([np.concatenate(pair) for pair in weights.values()]).T)
