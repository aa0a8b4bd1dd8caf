"""A labelled corpus: each unit in each condition, at the loads and in the events of service."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.recipe import DEFAULT_LINE_HZ, check_line_hz
from coilwatch.signals.recording import Recording
from coilwatch_lab.simulator.layout import DEFAULT_LAYOUT, Layout
from coilwatch_lab.simulator.recorder import check_seconds, record
from coilwatch_lab.simulator.state import (
    CORPUS_LABELS,
    EVENT_OF_LABEL,
    RUNNING_EVENTS,
    State,
    check_choice,
)
from coilwatch_lab.simulator.unit import Unit, check_seed, make_unit

_LONGEST_INRUSH_S = 0.52
"""Later windows of an inrush are close to normal running, and `transient` would mislabel them."""
_RATED_RISE_K = 80.0


@dataclass(frozen=True)
class LabelledRecording:
    recording: Recording
    label: str
    group: str
    """The unit's name. A unit is never split between training and testing."""


@dataclass(frozen=True)
class RigRecording(LabelledRecording):
    state: State


def corpus(
    units: Iterable[int],
    labels: Sequence[str] = CORPUS_LABELS,
    *,
    per_label: int = 3,
    severities: tuple[float, float] = (0.4, 1.0),
    loads: tuple[float, float] = (0.2, 1.0),
    event_share: float = 0.25,
    seconds: float = 0.2,
    line_hz: float = DEFAULT_LINE_HZ,
    layout: Layout = DEFAULT_LAYOUT,
    seed: int = 0,
) -> Iterator[RigRecording]:
    """Yield `per_label` recordings of each label, for the unit of each seed in `units`.

    Severity and load are uniform between the two `severities` and `loads`. A running event falls on
    `event_share` of the recordings, faulty and healthy alike, so that no event gives a label away.
    A recording does not depend on which other units and labels are asked for. Bad arguments are
    refused at the call.
    """
    for label in labels:
        check_choice("label", label, CORPUS_LABELS)
    check_corpus(severities, event_share, seconds, line_hz)
    for load in loads:
        State(load=load)
    check_seed(seed)

    def example(unit: Unit, label: str, repeat: int) -> RigRecording:
        rng = np.random.default_rng([seed, unit.seed, CORPUS_LABELS.index(label), repeat])
        state = _draw_state(label, severities, loads, event_share, seconds, rng)
        length = min(seconds, _LONGEST_INRUSH_S) if state.event == "inrush" else seconds
        recording = record(unit, state, length, int(rng.integers(2**63)))
        named = replace(recording, name=f"{unit.name}-{label}-{repeat}")
        return RigRecording(named, label, unit.name, state)

    return (
        example(unit, label, repeat)
        for unit in (make_unit(number, line_hz, layout) for number in units)
        for label in dict.fromkeys(labels)
        for repeat in range(per_label)
    )


def check_corpus(
    severities: tuple[float, float], event_share: float, seconds: float, line_hz: float
) -> None:
    if not 0 < severities[0] <= severities[1] <= 1:
        raise BadInputError(
            f"the severity runs from {severities[0]:g} to {severities[1]:g}; "
            "give the lower first, above 0, and the higher up to 1"
        )
    if not 0 <= event_share <= 1:
        raise BadInputError(f"the share of events is {event_share:g}; it must be from 0 to 1")
    check_line_hz(line_hz)
    check_seconds(seconds, line_hz)


def _draw_state(
    label: str,
    severities: tuple[float, float],
    loads: tuple[float, float],
    event_share: float,
    seconds: float,
    rng: np.random.Generator,
) -> State:
    state = State(
        label=NORMAL if label in EVENT_OF_LABEL else label,
        severity=rng.uniform(*severities),
        load=rng.uniform(*loads),
        voltage=rng.uniform(0.95, 1.05),
    )
    # The winding's temperature trails its load by tens of minutes.
    rise = _RATED_RISE_K * state.carried_load**2 * rng.uniform(0.6, 1.0)
    state = replace(state, temperature=rng.uniform(5, 40) + rise)
    if label in EVENT_OF_LABEL:
        event = EVENT_OF_LABEL[label]
        age_s = rng.uniform(0, 0.3) if event == "inrush" else rng.uniform(1, 60)
        return replace(state, event=event, event_age_s=age_s)
    if rng.random() >= event_share:
        return state
    event = RUNNING_EVENTS[rng.integers(len(RUNNING_EVENTS))]
    age_s = -rng.uniform(0, seconds - 0.1) if event == "tap_change" else 0.0
    return replace(state, event=event, event_age_s=age_s)
