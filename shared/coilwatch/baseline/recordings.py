"""A baseline for an engineer who has only files: learnt from some recordings, held to others."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import Literal, Self, TypedDict

import numpy as np
from pydantic import Field, model_validator

from coilwatch.baseline.assessment import Assessment
from coilwatch.baseline.channels import LearntChannel, learnt_channels, matched, unit_mismatch
from coilwatch.baseline.commissioning import FEWEST_OBSERVATIONS, Commissioning
from coilwatch.baseline.coverage import top_order_of, unseen_faults
from coilwatch.baseline.detector import Baseline
from coilwatch.baseline.model import Activity, Past
from coilwatch.baseline.observation import Observation, OperatingReadings
from coilwatch.baseline.reservoir import CAPACITY, Reservoir
from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import JOINER, describe, name_of
from coilwatch.features.condition_indicators import measure_all, top_order, typical
from coilwatch.schema.documents import Document
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.recording import Recording
from coilwatch.signals.sources import Kind

_VOTE_WINDOWS, _STEP_WINDOWS = 6, 3
"""A vote is the median of about a second, and one is taken twice a second."""
_LASTING_VOTES = 9
"""A recording is as abnormal as the majority of its worst five seconds."""
_BRIEF_VOTES, _STRONG_SCORE = 3, 2.0
"""A fault at twice the threshold needs only these votes in a row: longer than a knock or a word."""
_WANTED_SAMPLES = 12
_BATCH = 32
_SPREAD_WINDOWS = 32
_WRONG_SCALE = 10.0
"""A level this far from the learnt one, in a channel with no unit, is taken for another unit."""


class LearntSource(TypedDict):
    channels: tuple[str, ...]
    windows: int


class BaselineFile(Document):
    """What `coilwatch learn` writes."""

    line_hz: Literal[50, 60]
    watch: Baseline
    left_out: list[str] = Field(default_factory=list)
    """Sentences on what the recordings held that was not learnt, and why."""
    recordings: int = 0
    days: list[date] = Field(default_factory=list)
    """Of the first and the last recording that state when they were taken."""

    @model_validator(mode="after")
    def _check_fits(self) -> Self:
        """A file may have been edited, so its models are fitted before it is trusted."""
        for one in self.watch.reservoirs:
            try:
                is_usable = (
                    one.frozen
                    and one.models
                    and np.isfinite(Past(one.names, one.samples).rows()).all()
                )
            except (LookupError, ValueError):
                is_usable = False
            if not is_usable:
                raise ValueError(f"the samples of {one.sensor} are incomplete")
        return self

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(dict.fromkeys(one.kind for one in self.watch.reservoirs))

    @property
    def unseen(self) -> dict[str, str]:
        """The faults that its sensors would not show, each with a sentence that says why."""
        reservoirs = sorted(self.watch.reservoirs, key=lambda one: top_order_of(one.names))
        return unseen_faults({one.kind: top_order_of(one.names) for one in reservoirs})

    def sensors(self) -> dict[Kind, LearntSource]:
        return {
            kind: {
                "channels": tuple(channel.name for channel in self.channels(kind)),
                "windows": max(r.observations for r in self.watch.reservoirs if r.kind is kind),
            }
            for kind in self.kinds
        }

    def channels(self, kind: Kind) -> tuple[LearntChannel, ...]:
        names = (describe(name) for one in self.watch.reservoirs for name in one.names)
        return self.watch.channels.get(kind) or tuple(
            LearntChannel(about.channel)
            for about in names
            if about.kind is kind and about.order == 1 and JOINER not in about.channel
        )


def learn(recordings: Iterable[Recording]) -> BaselineFile:
    """Learn from recordings of one healthy asset, at any loads."""
    observed: list[tuple[Observation, int]] = []
    channels: dict[Kind, tuple[LearntChannel, ...]] = {}
    line_hz = None
    for recording in recordings:
        line_hz = line_hz or recording.line_hz
        for kind, track in recording.tracks.items():
            channels.setdefault(kind, learnt_channels(track.source))
        observed += _spread(_fitted(recording, line_hz, channels, "the recordings before it"))

    reservoirs, left_out = [], []
    prefixes = (p for o, _ in observed for p, sensor in o.sensors.items() if not sensor.is_axis)
    for prefix in dict.fromkeys(prefixes):
        reservoir, remark = _learn_sensor(prefix, observed)
        left_out += [remark] * bool(remark)
        if reservoir.samples.count >= FEWEST_OBSERVATIONS:
            reservoirs.append(reservoir)
    if not reservoirs:
        raise BadInputError(
            f"the recordings hold fewer than {FEWEST_OBSERVATIONS} windows to learn from, of "
            f"{sum(windows for _, windows in observed)} in all. A window counts if its samples are "
            "valid and, for flux, a current flows at the line frequency. Give more recordings, or "
            "check --line-hz."
        )
    kinds = {one.kind for one in reservoirs}
    heard = {name.rpartition("/")[0] for one, _ in observed for name in one.indicators}
    left_out += [
        f"{kind} channel {channel.name} has too few valid windows, and is left out."
        for kind, listed in channels.items()
        for channel in listed
        if kind not in kinds or f"{kind}/{channel.name}" not in heard
    ]
    baseline = Baseline(
        reservoirs=reservoirs, channels={kind: channels[kind] for kind in sorted(kinds)}
    )
    return BaselineFile(line_hz=50 if line_hz == 50 else 60, watch=baseline, left_out=left_out)


def _spread(recording: Recording) -> Iterator[tuple[Observation, int]]:
    """Yield observations from all over a recording, each with the number of its windows.

    No more are taken than a baseline keeps, so a long recording costs no more than a short one.
    """
    capture = recording.capture()
    size = min(max(capture.windows // _WANTED_SAMPLES, 1), _VOTE_WINDOWS)
    starts = np.linspace(0, capture.windows - size, min(capture.windows // size, CAPACITY))
    indexes = [start + n for start in starts.round().astype(int).tolist() for n in range(size)]
    measured = _measure(recording, indexes)
    while together := list(islice(measured, size)):
        yield Observation.of(typical(together), OperatingReadings()), size


def _learn_sensor(
    prefix: str, observed: Sequence[tuple[Observation, int]]
) -> tuple[Reservoir, str]:
    """Return a sensor's reservoir, and a sentence on the windows that are not in it."""
    present = [(one, windows) for one, windows in observed if prefix in one.sensors]
    sensor = present[0][0].sensors[prefix].words
    ((names, _),) = Counter(one.sensors[prefix].names for one, _ in present).most_common(1)
    whole = [pair for pair in present if all(name in pair[0].indicators for name in names)]
    chosen = [pair for pair in whole if pair[0].is_steady(prefix)]
    silent = [pair for pair in whole if pair[0].activities.get(prefix) is Activity.SILENT]
    remark = ""
    if 4 * len(silent) > 3 * len(whole):
        chosen = whole
        remark = (
            f"{sensor} has no hum at multiples of the line frequency, as a transformer's would. "
            "Check --line-hz; this baseline will notice little but a threefold rise in level."
        )
    elif silent and chosen:
        # Where it is no quieter, the unit is not off: its hum is only faint beside the noise.
        level = f"{prefix}level"
        least = min(one.indicators.get(level, 0) for one, _ in chosen) / 2
        chosen += [pair for pair in silent if pair[0].indicators.get(level, 0) > least]
    if missed := sum(windows for _, windows in observed) - sum(windows for _, windows in chosen):
        remark = (
            f"{sensor}: {missed} window(s) had a defect, a lower rate, or the unit off or unloaded."
        )
    reservoir, every = Reservoir(sensor=prefix, names=names), Commissioning(0, len(chosen) + 3)
    for number, (one, _) in enumerate(chosen):
        reservoir = reservoir.learning(one.indicators, one.point, number, every)
    return reservoir.replace(frozen=True, observations=sum(n for _, n in chosen)), remark


def compare(recording: Recording, baseline: BaselineFile) -> Assessment:
    """Return the assessment of the second that stands for the recording's worst lasting state."""
    if not set(baseline.kinds) & recording.tracks.keys():
        raise BadInputError(
            f"{recording.name} holds {' and '.join(recording.tracks)}, and the baseline knows "
            f"{' and '.join(baseline.kinds) or 'nothing'}. Check --signal, or use another baseline."
        )
    recording = as_learnt(recording, baseline)
    votes = (baseline.watch.judge(second, OperatingReadings()) for second in _seconds(recording))
    recent: deque[Assessment] = deque(maxlen=_LASTING_VOTES)
    candidates: list[Assessment] = []
    for vote in votes:
        recent.append(vote)
        brief = min(list(recent)[-_BRIEF_VOTES:], key=lambda one: one.fault_score)
        if len(recent) >= _BRIEF_VOTES and brief.fault_score >= _STRONG_SCORE:
            candidates.append(brief)
        if len(recent) == _LASTING_VOTES:
            candidates.append(_majority(recent))
        candidates = sorted(candidates, key=_gravity)[-1:]
    worst = max([*candidates, _majority(recent)], key=_gravity)
    if worst.label != NORMAL:
        _check_scale(recording, baseline)
    return worst


def unseen(recording: Recording) -> dict[str, str]:
    """Return the faults that a recording would not show, each with a sentence that says why."""
    tracks = recording.tracks.items()
    return unseen_faults(
        {kind: top_order(track.source, recording.line_hz) for kind, track in tracks}
    )


def overview(recording: Recording) -> dict[str, float]:
    """Return each indicator's median over windows from all over a recording."""
    count = recording.capture().windows
    indexes = np.linspace(0, count - 1, min(count, _SPREAD_WINDOWS)).round().astype(int)
    return typical(_measure(recording, indexes.tolist()))


def clock_error(recording: Recording) -> dict[Kind, float]:
    """Return how far above nominal the line frequency appears in each kind's hum, as a share.

    A grid stays within about 0.005. More means that the stated sample rate is wrong.
    """
    described = ((describe(name), value) for name, value in overview(recording).items())
    return {
        about.kind: value / 100 for about, value in described if about.quantity == "clock_error"
    }


def _measure(
    recording: Recording, indexes: Iterable[int] | None = None
) -> Iterator[dict[str, float]]:
    windows = recording.windows(indexes=indexes)
    while batch := list(islice(windows, _BATCH)):
        yield from measure_all(batch)


def _seconds(recording: Recording) -> Iterator[dict[str, float]]:
    """Yield the median indicators of overlapping seconds, of which the last ends the recording."""
    count = recording.capture().windows
    recent: deque[dict[str, float]] = deque(maxlen=_VOTE_WINDOWS)
    for number, indicators in enumerate(_measure(recording), 1):
        recent.append(indicators)
        if number >= min(count, _VOTE_WINDOWS) and (count - number) % _STEP_WINDOWS == 0:
            yield typical(recent)


def _majority(votes: Iterable[Assessment]) -> Assessment:
    ranked = sorted(votes, key=_gravity)
    return ranked[(len(ranked) - 1) // 2]


def _gravity(vote: Assessment) -> tuple[bool, bool, bool, float]:
    return vote.fault_score >= 1, vote.score >= 1, vote.label == NORMAL, vote.score


def as_learnt(recording: Recording, baseline: BaselineFile) -> Recording:
    """Return the recording with its channels in the baseline's order, and under its names."""
    channels = {kind: baseline.channels(kind) for kind in baseline.kinds}
    return _fitted(recording, baseline.line_hz, channels, "the baseline")


def _fitted(
    recording: Recording,
    line_hz: float,
    channels: Mapping[Kind, Sequence[LearntChannel]],
    other: str,
) -> Recording:
    if recording.line_hz != line_hz:
        raise BadInputError(
            f"{recording.name} is read as {recording.line_hz:g} Hz mains, and {other} as "
            f"{line_hz:g} Hz. A baseline is of one asset; check --line-hz."
        )
    try:
        tracks = {
            kind: matched(track, channels[kind]) if kind in channels else track
            for kind, track in recording.tracks.items()
        }
    except BadInputError as error:
        raise BadInputError(
            f"{recording.name} does not fit {other}: {error}. A baseline is of one asset and one "
            "set of sensors; choose the channels with --signal, and state their unit with --unit."
        ) from error
    return replace(recording, tracks=tracks)


def _check_scale(recording: Recording, baseline: BaselineFile) -> None:
    """Where a baseline did not record its units, only the level can show that one was lost."""
    doubtful = [
        (kind, now.name)
        for kind in baseline.kinds
        if kind in recording.tracks and kind not in baseline.watch.channels
        for now in learnt_channels(recording.tracks[kind].source)
        if not now.unit
    ]
    if not doubtful:
        return
    measured, reference = overview(recording), baseline.watch.reference()
    for kind, channel in doubtful:
        name = name_of(kind, channel, "level")
        if name in measured and name in reference:
            ratio = measured[name] / reference[name].expected
            if not 1 / _WRONG_SCALE < ratio < _WRONG_SCALE:
                raise BadInputError(
                    f"{recording.name} does not fit the baseline: "
                    f"{unit_mismatch(kind, channel, '', kind.definition.unit)}, as far as is "
                    f"known. Its level is {ratio:.2g} times the learnt one. "
                    "State its unit with --unit."
                )
