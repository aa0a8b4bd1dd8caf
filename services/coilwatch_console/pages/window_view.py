"""A window over a healthy one of the same unit, a few channels at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import isnan

import numpy as np

from coilwatch.features.catalogue import JOINER
from coilwatch.schema.documents import utc
from coilwatch.schema.trends import LOAD
from coilwatch.signals.windows import Window
from coilwatch_console.charts.signal_plots import (
    ChannelPlace,
    ChannelPlots,
    channels_of,
    draw_channel,
)
from coilwatch_console.charts.trend_plots import HOUR_S
from coilwatch_console.store.database import Database

_MOST_CHANNELS = 3
_LIKE_LOAD_PU = 0.1


@dataclass(frozen=True)
class WindowView:
    window: Window
    taken: datetime
    load_pu: float | None
    healthy_taken: datetime | None
    healthy_load_pu: float | None
    channels: list[ChannelPlace]
    drawn: dict[str, ChannelPlots]
    """By the channel's id."""

    @property
    def is_like_load(self) -> bool:
        if self.load_pu is None or self.healthy_load_pu is None:
            return False
        return abs(self.load_pu - self.healthy_load_pu) <= _LIKE_LOAD_PU


def view_window(
    database: Database, window: Window, load_pu: float | None, key: str, wanted: Sequence[str]
) -> WindowView:
    """Draw the `wanted` channels, which indicators' names may stand for, or else one of each kind.

    `key` is what the legends call the window.
    """
    loads: dict[int, float] = {}

    def load_at(time_s: float) -> float | None:
        if not loads:
            hours = database.trends.hours(window.asset, names=[LOAD])
            loads.update([(0, np.nan), *zip(hours.times_s.tolist(), hours.of(LOAD), strict=True)])
        found = float(loads.get(int(time_s // HOUR_S * HOUR_S), np.nan))
        return None if isnan(found) else found

    load_pu = load_at(window.end_ns / 1e9) if load_pu is None else load_pu
    healthy = database.windows.healthy(window, load_pu, load_at)
    channels = channels_of(window)
    chosen = [one for name in wanted for one in channels if _names(name, one)]
    chosen = chosen or list({one.kind: one for one in reversed(channels)}.values())[::-1]
    drawn = {
        one.id: draw_channel(window, healthy.window if healthy else None, one, key)
        for one in list(dict.fromkeys(chosen))[:_MOST_CHANNELS]
    }
    return WindowView(
        window,
        utc(window.end_ns),
        load_pu,
        utc(healthy.window.end_ns) if healthy else None,
        healthy.load_pu if healthy else None,
        channels,
        drawn,
    )


def _names(wanted: str, channel: ChannelPlace) -> bool:
    """`wanted` is a kind, a channel's id, or an indicator of some channels or of them all."""
    kind, _, rest = wanted.partition("/")
    named = rest.rpartition("/")[0].split(JOINER)
    is_named = rest in ("", channel.name) or channel.name in named or named == ["all"]
    return kind == channel.kind and is_named
