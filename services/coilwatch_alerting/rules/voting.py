"""Windows to votes. A vote is the majority over a capture, or over each second of a longer one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from pydantic import BaseModel, Field

from coilwatch.features.condition_indicators import typical
from coilwatch.schema.verdicts import UNKNOWN
from coilwatch.signals.captures import Capture, stable_id
from coilwatch.signals.recipe import CYCLES
from coilwatch.signals.sources import Source
from coilwatch.signals.windows import Window
from coilwatch_alerting.recency import remember

_REMEMBERED_CAPTURES = 128
_OPEN_BALLOTS = 8


@dataclass(frozen=True)
class Vote:
    voter: str
    """A model, the baseline, a limit or another check. Its `normal` counts against every
    condition that it has found, so conditions that can coexist each need a voter's name."""
    subject: str
    """What it judged, such as a layout or a probe. Votes on each subject are counted apart."""
    sensors: frozenset[str]
    """Those that gave valid data. Only data from all of them can clear what this vote finds."""
    label: str
    """A condition, `normal`, or one of `verdicts.UNDECIDED`."""
    time_ns: int
    basis: str
    """The id of the window or reading that decided it."""

    @property
    def seat(self) -> str:
        return detector_key(self.voter, self.subject)


def detector_key(voter: str, layout: str) -> str:
    return f"{voter} {layout}"


@lru_cache(maxsize=4096)
def sensor_name(source: Source) -> str:
    sensors = sorted({channel.sensor for channel in source.channels if channel.sensor})
    return f"{source.kind} ({', '.join(sensors)})" if sensors else str(source.kind)


def layout_of(capture: Capture) -> str:
    """Name a capture's set of sensors. Their measured rates may wander without changing it."""
    return _layout(capture.sources, capture.line_hz)


@lru_cache(maxsize=4096)
def _layout(listed: tuple[Source, ...], line_hz: float) -> str:
    sources = sorted(listed, key=lambda source: source.kind)
    forms = [
        (s.kind, s.heterodyned, [(c.name, c.sensor, c.position, c.axis) for c in s.channels])
        for s in sources
    ]
    return stable_id(json.dumps([round(line_hz), forms]))


def ballot_of(capture: Capture, index: int) -> range:
    """Return the windows that vote with this one. A last part-second joins the one before."""
    per_second = capture.line_hz / CYCLES
    last = max(0, int(capture.duration_s) - 1)
    second = min(int(index / per_second), last)
    end = capture.windows if second == last else ceil((second + 1) * per_second)
    return range(ceil(second * per_second), end)


class Ballot(BaseModel):
    first_index: int
    counts: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By voter, then by label."""
    cast: list[str] = Field(default_factory=list)
    indicators: list[dict[str, float]] = Field(default_factory=list)


@dataclass(frozen=True)
class Count:
    labels: Mapping[str, str]
    """By voter, for those whose vote this window decided."""
    indicators: Mapping[str, float] | None
    """The medians over the ballot, once its last window is in."""


class Ballots(BaseModel):
    next_index: dict[str, int] = Field(default_factory=dict)
    """By capture key. A capture's windows come in order, so an earlier index is a repeat."""
    open: dict[str, Ballot] = Field(default_factory=dict)

    def is_repeat(self, window: Window) -> bool:
        return window.index < self.next_index.get(window.capture.key, 0)

    def count(
        self, window: Window, labels: Mapping[str, str], indicators: dict[str, float]
    ) -> Count:
        """Count each voter's label. A vote is cast as soon as no later window could change it."""
        key = window.capture.key
        together = ballot_of(window.capture, window.index)
        ballot = self.open.pop(key, None)
        if ballot is None or ballot.first_index != together.start:
            ballot = Ballot(first_index=together.start)
        ballot.indicators.append(indicators)
        is_last = window.index == together[-1]
        decided = {}
        for voter, label in labels.items():
            counts = ballot.counts.setdefault(voter, {})
            counts[label] = counts.get(label, 0) + 1
            has_majority = 2 * counts[label] > len(together)
            if voter not in ballot.cast and (has_majority or is_last):
                ballot.cast.append(voter)
                decided[voter] = label if has_majority else UNKNOWN
        remember(self.next_index, key, window.index + 1, _REMEMBERED_CAPTURES)
        if not is_last:
            remember(self.open, key, ballot, _OPEN_BALLOTS)
        return Count(decided, typical(ballot.indicators) if is_last else None)
