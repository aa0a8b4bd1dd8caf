"""The sums of an hour that has not ended. They are stored with every window, so they are packed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, ConfigDict, with_config

from coilwatch.schema.documents import unix_ns, utc
from coilwatch.schema.trends import Trend
from coilwatch.storage.scratch import Offloaded, offload

_Names = tuple[str, ...]
_FORM = "<f8"
_SERIES_BYTES = 32


@lru_cache(maxsize=1024)
def _shared(names: _Names) -> _Names:
    return names


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(slots=True)
class OpenTrend:
    hour_ns: int
    names: Annotated[_Names, AfterValidator(_shared)] = ()
    """Of the series. Like assets share one tuple."""
    totals: Offloaded = b""
    """For each name: the sums of what was measured and of what was expected, then their counts."""

    def __post_init__(self) -> None:
        totals = bytes(self.totals)
        if len(totals) != len(self.names) * _SERIES_BYTES:
            raise ValueError("the trend does not have the totals of each series")
        self.totals = offload(totals)

    @classmethod
    def of(cls, trend: Trend) -> Self:
        totals = np.zeros((len(trend.means), 2, 2))
        totals[:, 1, 0] = [trend.counts[name] for name in trend.means]
        totals[:, 0, 0] = totals[:, 1, 0] * [*trend.means.values()]
        return cls(unix_ns(trend.hour), _shared(tuple(trend.means)), totals.astype(_FORM).tobytes())

    def add(self, values: Mapping[str, float | None], expected: Mapping[str, float]) -> None:
        """Count each value that is known, and what was expected of it."""
        self.names, places = _joined(self.names, tuple(values))
        added = np.ones((len(values), 2, 2))
        added[:, 0, 0], added[:, 0, 1] = [*values.values()], [*map(expected.get, values)]
        grown = bytes(self.totals).ljust(len(self.names) * _SERIES_BYTES, b"\0")
        totals = np.frombuffer(grown, _FORM).reshape(-1, 2, 2).copy()
        totals[places] += np.where(np.isfinite(added[:, :1]), added, 0)
        self.totals = offload(totals.tobytes())

    def closed(self, asset: str) -> Trend:
        trend = Trend(asset=asset, hour=utc(self.hour_ns))
        totals = np.frombuffer(bytes(self.totals), _FORM).reshape(-1, 4).tolist()
        for name, (measured, expected, count, expected_count) in zip(
            self.names, totals, strict=True
        ):
            if count:
                trend.means[name], trend.counts[name] = measured / count, round(count)
                # Four figures are more than a chart shows, and keep the record small.
                mean = float(f"{expected / expected_count:.4g}") if expected_count else None
                trend.expected.append(mean)
        if all(mean is None for mean in trend.expected):
            trend.expected = []
        return trend


@lru_cache(maxsize=1024)
def _joined(known: _Names, added: _Names) -> tuple[_Names, NDArray[np.intp] | slice]:
    """Return all the names, and the places of the added ones among them."""
    places = {name: place for place, name in enumerate(dict.fromkeys(known + added))}
    is_at_start = tuple(places)[: len(added)] == added
    found = slice(len(added)) if is_at_start else np.array([places[name] for name in added])
    return _shared(tuple(places)), found
