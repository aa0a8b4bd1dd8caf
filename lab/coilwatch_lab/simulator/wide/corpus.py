"""A labelled corpus of wide units: each in each condition, at moments of its ordinary life."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.readings import Reading
from coilwatch.signals.recipe import DEFAULT_LINE_HZ
from coilwatch_lab.simulator.corpus import LabelledRecording, check_corpus
from coilwatch_lab.simulator.state import check_choice
from coilwatch_lab.simulator.wide.events import EVENTS, TUNING_EVENTS, during
from coilwatch_lab.simulator.wide.faults import FAULTS, Fault
from coilwatch_lab.simulator.wide.life import DAY_S
from coilwatch_lab.simulator.wide.operation import START_S
from coilwatch_lab.simulator.wide.recorder import observe
from coilwatch_lab.simulator.wide.sensors import SensorSet
from coilwatch_lab.simulator.wide.unit import FAMILIES, TUNING_FAMILY, WideUnit, make_wide_unit

WIDE_LABELS = (NORMAL, *FAULTS)


@dataclass(frozen=True)
class WideRecording(LabelledRecording):
    reading: Reading
    fault: Fault | None
    event: str | None


def wide_corpus(
    units: Iterable[int],
    labels: Sequence[str] = WIDE_LABELS,
    *,
    family: str = TUNING_FAMILY,
    per_label: int = 3,
    severities: tuple[float, float] = (0.4, 1.0),
    event_share: float = 0.25,
    seconds: float = 0.2,
    line_hz: float | None = None,
    sensors: SensorSet | None = None,
) -> Iterator[WideRecording]:
    """Yield `per_label` recordings of each label, for the unit of each seed in `units`.

    Each is from any time of a year, and each fault has a form of its own. The family for tuning
    meets only the events for tuning. A unit draws its sensors and grid, unless they are given.
    """
    check_choice("family", family, tuple(FAMILIES))
    for label in labels:
        check_choice("label", label, WIDE_LABELS)
    check_corpus(severities, event_share, seconds, DEFAULT_LINE_HZ if line_hz is None else line_hz)
    events = TUNING_EVENTS if family == TUNING_FAMILY else EVENTS

    def one(unit: WideUnit, label: str, repeat: int) -> WideRecording:
        rng = np.random.default_rng([unit.seed, WIDE_LABELS.index(label), repeat])
        operation = unit.duty.at(START_S + int(rng.integers(365 * DAY_S)))
        event = str(rng.choice(events)) if rng.random() < event_share else None
        strength, seed = rng.uniform(*severities), int(rng.integers(2**62))
        fault = None if label == NORMAL else Fault(label, strength, seed)
        seen = observe(
            unit, during(event, unit, operation) if event else operation, fault, seconds, seed
        )
        named = replace(seen.recording, name=f"{unit.name}-{label}-{repeat}")
        return WideRecording(named, label, unit.name, seen.reading, fault, event)

    return (
        one(unit, label, repeat)
        for unit in (make_wide_unit(seed, family, sensors, line_hz) for seed in units)
        for label in dict.fromkeys(labels)
        for repeat in range(per_label)
    )
