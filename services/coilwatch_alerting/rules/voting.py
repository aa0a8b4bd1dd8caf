"""Windows to votes. A vote is the majority over a capture, or over each second of a longer one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from pydantic import Field

from coilwatch.features.condition_indicators import typical
from coilwatch.schema.documents import Document
from coilwatch.schema.verdicts import UNKNOWN, majority
from coilwatch.signals.captures import Capture, stable_id
from coilwatch.signals.recipe import CYCLES
from coilwatch.signals.sources import Source, kept_on_source
from coilwatch.signals.windows import Window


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
    def detector(self) -> str:
        return detector_key(self.voter, self.subject)


def detector_key(voter: str, layout: str) -> str:
    return f"{voter} {layout}"


@kept_on_source
def sensor_name(source: Source) -> str:
    sensors = sorted({channel.sensor for channel in source.channels if channel.sensor})
    return f"{source.kind} ({', '.join(sensors)})" if sensors else str(source.kind)


def layout_of(capture: Capture) -> str:
    """Name a capture's set of sensors. Their measured rates may wander without changing it."""
    return _layout(round(capture.line_hz), *map(_form, capture.sources))


@lru_cache(maxsize=512)
def _layout(line_hz: int, *forms: str) -> str:
    """The text is the JSON of the frequency and the forms. Stored state is keyed by its id."""
    return stable_id(f"[{line_hz}, [{', '.join(sorted(forms))}]]")


@kept_on_source
def _form(source: Source) -> str:
    channels = [(c.name, c.sensor, c.position, c.axis) for c in source.channels]
    return json.dumps((source.kind, source.heterodyned, channels))


def ballot_of(capture: Capture, index: int) -> range:
    """Return the windows that vote with this one. A last part-second joins the one before."""
    per_second = capture.line_hz / CYCLES
    last = max(0, int(capture.duration_s) - 1)
    second = min(int(index / per_second), last)
    end = capture.windows if second == last else ceil((second + 1) * per_second)
    return range(ceil(second * per_second), end)


@dataclass(frozen=True)
class Count:
    labels: Mapping[str, str]
    """By voter, for those whose vote this window decided."""
    indicators: Mapping[str, float] | None
    """The medians over the ballot, once its last window is in."""


class Ballot(Document):
    """The windows so far of one vote."""

    first_index: int
    heard_ns: int = 0
    counts: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By voter, then by label."""
    cast: list[str] = Field(default_factory=list)
    indicators: list[dict[str, float]] = Field(default_factory=list)

    @property
    def revision(self) -> int:
        return len(self.indicators)

    def count(
        self, window: Window, labels: Mapping[str, str], indicators: dict[str, float]
    ) -> Count:
        """Count each voter's label. A vote is cast as soon as no later window could change it."""
        together = ballot_of(window.capture, window.index)
        self.indicators.append(indicators)
        is_last = window.index == together[-1]
        decided = {}
        for voter, label in labels.items():
            counts = self.counts.setdefault(voter, {})
            counts[label] = counts.get(label, 0) + 1
            winner = majority(counts, len(together))
            if voter not in self.cast and (winner or is_last):
                self.cast.append(voter)
                decided[voter] = winner or UNKNOWN
        return Count(decided, typical(self.indicators) if is_last else None)
