"""Where the lines, bands and patterns of a hum lie among one sensor's indicators."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from coilwatch.baseline.regression import Floats
from coilwatch.features.catalogue import describe, for_any_channels
from coilwatch.features.harmonics import HANN_BINS
from coilwatch.features.hum_indicators import BUZZ_BANDS, GRAVITY, NOISE_BANDS
from coilwatch.signals.recipe import CYCLES

Indexes = NDArray[np.intp]

_LINE_MARGIN = 4.0
"""The allowance for noise in one bin, over its mean power. A rise then takes 13 times the mean,
which the bin of a window reaches by chance about twice in a million."""


@dataclass(frozen=True, eq=False, slots=True)
class HumLayout:
    """A *tone* is a harmonic, or a band of high ones together. Like sensors share the arrays."""

    names: tuple[str, ...]
    getter: Callable[[Mapping[str, float]], tuple[float, ...]]
    next_line: str
    """The indicator that a higher sample rate would add first, if these are a whole spectrum."""
    prefix: str
    """Of the sensor's indicator names."""
    tone_columns: Indexes
    tone_names: tuple[str, ...]
    orders: Floats
    """Of each tone; for a band, its lowest."""
    is_line: Floats
    """1 for a single harmonic, and 0 for a band."""
    is_odd: NDArray[np.bool_]
    telling: Indexes
    """The tones by which two observations are found to be alike."""
    twice: int
    """The tone at 2f."""
    adjacent: Floats
    """(tones, tones): from each harmonic to the two beside it, and to the band that holds it."""
    band_columns: Indexes
    band_widths: Floats
    """From the square of each band's indicator to the mean square of all the noise in it."""
    noise_columns: Indexes
    noise_weights: Floats
    """(noise columns, tones)."""
    noise_margins: Floats
    level: int
    patterns: list[int]
    gravity: list[int]
    defects: list[int]

    def read(self, indicators: Mapping[str, float]) -> tuple[Floats, NDArray[np.bool_] | None]:
        """Return the row of values, with 0 for those that are missing, and which they are."""
        try:
            return np.array(self.getter(indicators)), None
        except KeyError:
            values = np.array([indicators.get(name, np.nan) for name in self.names])
            return np.nan_to_num(values), np.isnan(values)

    def tones(self, rows: Floats) -> Floats:
        """Return the power of each tone, of one row or of several."""
        return rows.take(self.tone_columns, axis=-1) ** 2

    def noise(self, rows: Floats) -> Floats:
        """Return the power that noise puts into each tone."""
        return rows.take(self.noise_columns, axis=-1) ** 2 @ self.noise_weights


@lru_cache(maxsize=1024)
def hum_layout(names: tuple[str, ...]) -> HumLayout:
    """Lay out the indicators that there are. A stored baseline may have only some harmonics."""
    like, prefix = _unnamed_layout(names), names[0].rpartition("/")[0] + "/"
    return replace(
        like,
        names=names,
        getter=itemgetter(*names),
        next_line=like.next_line and prefix + like.next_line.removeprefix(like.prefix),
        prefix=prefix,
        tone_names=tuple(names[column] for column in like.tone_columns),
    )


@for_any_channels
def _unnamed_layout(names: tuple[str, ...]) -> HumLayout:
    described = [describe(name) for name in names]
    at = {about.quantity: column for column, about in enumerate(described)}
    tones = {a.quantity: range(a.order, a.order + 1) for a in described if a.order}
    tones |= {name: band for name, band in BUZZ_BANDS.items() if name in at}
    bands = {name: band for name, band in NOISE_BANDS.items() if name in at}
    orders = np.array([tone[0] for tone in tones.values()], float)
    counts = np.array([len(tone) for tone in tones.values()])
    is_line = counts == 1
    holds = (orders[:, None] >= orders) & (orders[:, None] < orders + counts)
    beside = np.abs(orders[:, None] - orders) == 1
    if bands:
        weights = np.array(
            [[len({*b} & {*t}) for t in tones.values()] for b in bands.values()], float
        )
        # A narrow band's few bins give a poor estimate, so its neighbours' count too.
        narrow = np.array([len(band) <= 4 for band in bands.values()])
        blur = np.eye(len(bands)) + 0.5 * narrow * (
            np.eye(len(bands), k=1) + np.eye(len(bands), k=-1)
        )
        weights = blur / blur.sum(axis=0) @ weights
    else:
        weights = np.ones((1, len(tones)))
    prefix = names[0].removesuffix(described[0].quantity)
    return HumLayout(
        names=names,
        getter=itemgetter(*names),
        next_line=f"{prefix}{is_line.sum() + 1}f" if bands else "",
        prefix=prefix,
        tone_columns=np.array([at[name] for name in tones]),
        tone_names=tuple(names[at[name]] for name in tones),
        orders=orders,
        is_line=is_line.astype(float),
        is_odd=is_line & (orders % 2 == 1),
        telling=np.flatnonzero(is_line & ((orders <= 12) | (orders <= 32) & (orders % 2 == 0))),
        twice=list(tones).index("2f"),
        adjacent=is_line[:, None] * np.where(is_line, beside, 2.0 * holds),
        band_columns=np.array([at[name] for name in ("broadband", *bands)]),
        band_widths=np.array([1, *(len(b) * CYCLES / HANN_BINS / 2 for b in bands.values())]),
        noise_columns=np.array([at[name] for name in bands or ["noise"]]),
        noise_weights=weights,
        # The scatter of a sum falls with the root of its terms.
        noise_margins=_LINE_MARGIN / np.sqrt(counts) ** 1.5,
        level=at["level"],
        patterns=[at[name] for name in ("rattle", "impacts") if name in at],
        defects=[at["defects"]] if "defects" in at else [],
        gravity=[at[name] for name in GRAVITY if name in at],
    )
