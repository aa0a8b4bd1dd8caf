"""A baseline for an engineer who has only files: learnt from some recordings, held to others."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

import numpy as np

from coilwatch.baseline.assessment import Assessment
from coilwatch.baseline.commissioning import FEWEST_OBSERVATIONS
from coilwatch.baseline.detector import Baseline
from coilwatch.baseline.observation import Observation, OperatingReadings
from coilwatch.baseline.reservoir import CAPACITY, Reservoir
from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import channel_names, describe
from coilwatch.features.condition_indicators import measure, typical
from coilwatch.schema.documents import Document
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.recipe import CYCLES
from coilwatch.signals.recording import Recording
from coilwatch.signals.sources import Kind

log = logging.getLogger(__name__)

_LASTING_VOTES = 5
"""A recording is as abnormal as the majority of its worst run of so many seconds."""


class BaselineFile(Document):
    """What `coilwatch learn` writes."""

    line_hz: Literal[50, 60]
    watch: Baseline

    def channels(self, kind: Kind) -> tuple[str, ...]:
        described = map(describe, self.watch.memories[kind].names)
        return tuple(about.channel for about in described if about.quantity == "1f")


def learn(recordings: Iterable[Recording]) -> BaselineFile:
    """Learn from recordings of one healthy asset, at any loads."""
    observations: list[Observation] = []
    first: Recording | None = None
    layouts: dict[Kind, tuple[str, ...]] = {}
    for recording in recordings:
        first = first or recording
        for kind, track in recording.tracks.items():
            layouts.setdefault(kind, channel_names(track.source))
        _check_fits(recording, first.line_hz, layouts, "the recordings before it")
        capture = recording.capture()
        # No more than the baseline keeps, so a long recording costs no more than a short one.
        spread = np.linspace(0, capture.windows - 1, min(capture.windows, CAPACITY)).round()
        for window in recording.windows(capture, spread.astype(int).tolist()):
            observations.append(Observation.of(measure(window), OperatingReadings()))

    memories: dict[Kind, Reservoir] = {}
    for number, observation in enumerate(_while_running(observations)):
        for kind, (names, values) in observation.worth_learning().items():
            memory = memories.get(kind) or Reservoir(kind=kind, names=names, started_ns=0)
            memories[kind] = memory.after(values, observation.conditions, number, len(observations))
    learnt = {k: m.freeze() for k, m in memories.items() if m.observations >= FEWEST_OBSERVATIONS}
    if first is None or not learnt:
        raise BadInputError(
            f"the recordings hold fewer than {FEWEST_OBSERVATIONS} windows to learn from, of "
            f"{len(observations)} in all. A window counts if its samples are sound and, for flux, "
            "a current flows at the line frequency. Give more recordings, or check --line-hz."
        )
    for kind in layouts.keys() - learnt.keys():
        log.warning("%s has too few sound windows, and is left out of the baseline", kind)
    return BaselineFile(line_hz=50 if first.line_hz == 50 else 60, watch=Baseline(memories=learnt))


def _while_running(observations: list[Observation]) -> list[Observation]:
    """Leave out the windows in which the unit was off, unless it hardly ever hums at all."""
    running = [observation for observation in observations if not observation.looks_dead]
    if 4 * len(running) >= len(observations):
        return running
    log.warning(
        "the vibration has no hum at twice the line frequency, as a transformer's would. "
        "Check --line-hz; this baseline will notice little but a threefold rise in level."
    )
    return observations


def compare(recording: Recording, baseline: BaselineFile) -> Assessment:
    """Return the assessment of the second that stands for the recording's worst lasting state."""
    layouts = {kind: baseline.channels(kind) for kind in baseline.watch.memories}
    if not layouts.keys() & recording.tracks.keys():
        raise BadInputError(
            f"{recording.name} holds {' and '.join(recording.tracks)}, and the baseline knows "
            f"{' and '.join(layouts) or 'nothing'}. Check --signal, or use another baseline."
        )
    _check_fits(recording, baseline.line_hz, layouts, "the baseline")
    votes = (
        baseline.watch.judge(indicators, OperatingReadings()) for indicators in _seconds(recording)
    )
    recent = deque(islice(votes, _LASTING_VOTES), _LASTING_VOTES)
    worst = _majority(recent)
    for vote in votes:
        recent.append(vote)
        worst = max(worst, _majority(recent), key=_gravity)
    return worst


def _seconds(recording: Recording) -> Iterator[dict[str, float]]:
    """Yield the median indicators of each second or so, in parts that are all about as long."""
    capture = recording.capture()
    parts = max(1, round(capture.windows * CYCLES / recording.line_hz))
    for part in range(parts):
        indexes = range(part * capture.windows // parts, (part + 1) * capture.windows // parts)
        yield typical(map(measure, recording.windows(capture, indexes)))


def _majority(votes: Iterable[Assessment]) -> Assessment:
    ranked = sorted(votes, key=_gravity)
    return ranked[(len(ranked) - 1) // 2]


def _gravity(vote: Assessment) -> tuple[bool, bool, float]:
    return vote.score >= 1, vote.label == NORMAL, vote.score


def _check_fits(
    recording: Recording, line_hz: float, layouts: dict[Kind, tuple[str, ...]], other: str
) -> None:
    if recording.line_hz != line_hz:
        raise BadInputError(
            f"{recording.name} is read as {recording.line_hz:g} Hz mains, and {other} as "
            f"{line_hz:g} Hz. A baseline is of one asset; check --line-hz."
        )
    for kind, track in recording.tracks.items():
        names = channel_names(track.source)
        if layouts.get(kind, names) != names:
            raise BadInputError(
                f"{recording.name} has the {kind} channels {', '.join(names)}, against "
                f"{', '.join(layouts[kind])} in {other}. A baseline is of one asset and one set of "
                "sensors; choose the channels with --signal."
            )
