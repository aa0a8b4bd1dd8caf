"""What `diagnose` says of one recording, as attributes and as the fields of `diagnose --json`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from coilwatch.baseline.assessment import Assessment, IndicatorDeparture
from coilwatch.features.catalogue import channel_names
from coilwatch.indicator_words import words_of
from coilwatch.models.diagnosis import Diagnosis
from coilwatch.signals.quality import Defect
from coilwatch.signals.recording import Recording
from coilwatch.signals.sources import Kind, Source
from coilwatch.signals.windows import Window


@dataclass(frozen=True)
class ChannelDefect:
    kind: Kind
    channel: str
    defect: Defect
    windows: int
    """In how many the channel has it."""

    @property
    def words(self) -> str:
        state = "has gaps" if self.defect is Defect.GAP else f"is {self.defect.replace('_', ' ')}"
        return f"{self.kind} channel {self.channel} {state} in {self.windows} window(s)"


def in_true_units(
    departures: Iterable[IndicatorDeparture], sources: Sequence[Source]
) -> tuple[IndicatorDeparture, ...]:
    """Give volts, or `uncalibrated`, as the unit of a channel that came so."""
    return tuple(replace(one, unit=words_of(one.indicator, sources).unit) for one in departures)


class DefectCounter:
    """Counts each channel's defects in windows on their way to something else."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[Kind, str, Defect]] = Counter()

    def counting(self, windows: Iterable[Window]) -> Iterator[Window]:
        for window in windows:
            for kind in window.defects:
                names = channel_names(window.capture.source(kind))
                defects = zip(names, window.channel_defects(kind), strict=True)
                self._counts.update((kind, name, defect) for name, defect in defects if defect)
            yield window

    def found(self) -> tuple[ChannelDefect, ...]:
        return tuple(ChannelDefect(*key, count) for key, count in self._counts.items())


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(Mapping[str, Any]):
    """As a mapping it holds plain values, which `json.dumps(dict(result))` takes."""

    file: str
    windows: int
    verdicts: tuple[Diagnosis, ...]
    defects: tuple[ChannelDefect, ...]
    warnings: tuple[str, ...]
    """The reader's, and one for each channel that is too coarse."""
    clock_error: dict[Kind, float]
    """By what share a source's stated rate is too high, where that is more than a grid explains."""
    cannot_see: dict[str, str]
    """The faults that these sensors at these rates would not show, each with the reason."""
    baseline: Assessment | None
    recording: Recording = field(repr=False)
    """As the models judged it, at the true rates."""

    @property
    def anomalous(self) -> bool | None:
        """Whether it differs from the baseline. None without one, or if it could not be judged."""
        return self.baseline.anomalous if self.baseline else None

    @property
    def score(self) -> float | None:
        return self.baseline.score if self.baseline and self.baseline.is_decided else None

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        fields = {
            "file": self.file,
            "windows": self.windows,
            "verdicts": list(map(asdict, self.verdicts)),
            "defects": list(map(asdict, self.defects)),
            "warnings": self.warnings,
            "clock_error": self.clock_error,
            "cannot_see": self.cannot_see,
        }
        if self.baseline:
            fields |= {"anomalous": self.anomalous, "score": self.score}
            fields["baseline"] = {
                "label": self.baseline.label,
                "causes": self.baseline.causes,
                "advisories": self.baseline.advisories,
                "fault_score": self.baseline.fault_score,
                "departures": list(map(asdict, self.baseline.departures)),
            }
        plain: dict[str, Any] = json.loads(json.dumps(fields))
        return plain
