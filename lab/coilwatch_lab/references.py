"""References for labelled windows: each beside the other healthy recordings of its group."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from coilwatch.baseline.commissioning import FEWEST_OBSERVATIONS
from coilwatch.baseline.detector import Baseline
from coilwatch.baseline.observation import Observation, OperatingReadings
from coilwatch.baseline.reference import reference_of
from coilwatch.baseline.reservoir import CAPACITY, Reservoir
from coilwatch.baseline.samples import Samples
from coilwatch.errors import BadInputError
from coilwatch.features.condition_indicators import measure_all
from coilwatch.models.diagnosis import batches
from coilwatch.schema.verdicts import NORMAL
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example

_NO_READINGS = OperatingReadings()


class HealthyGroups:
    """A fair sample of each group's `normal` windows. A group stands for one unit."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._samples: dict[str, list[tuple[float, str, Observation]]] = defaultdict(list)
        random = np.random.default_rng(0)
        for example, indicators in _measured(e for e in examples if e.label == NORMAL):
            kept = self._samples[example.group]
            seen = Observation.of(indicators, _NO_READINGS)
            kept.append((random.random(), example.recording, seen))
            kept[:] = sorted(kept, key=lambda one: one[0])[:CAPACITY]

    def referenced(self, examples: Iterable[Example], strict: bool = True) -> Iterator[Example]:
        """Yield each with its reference, which never holds the window's own recording.

        Unless `strict`, it does where the group has too few others.
        """
        recording, baseline = None, Baseline()
        for example, indicators in _measured(examples):
            if example.recording != recording:
                recording, kept = example.recording, self._samples.get(example.group, [])
                others = [seen for _, name, seen in kept if name != recording]
                is_enough = strict or len(others) >= FEWEST_OBSERVATIONS
                baseline = baseline_of(others if is_enough else [seen for *_, seen in kept])
            capture = example.window.capture
            yield replace(example, reference=reference_of(baseline, capture, indicators))


def with_own_references(examples: Sequence[Example]) -> list[Example]:
    """Return the windows that a relative model can learn from, each with its reference."""
    own = [example for example in examples if not example.pretraining]
    referenced = list(HealthyGroups(own).referenced(own, strict=False))
    usable = {one.recording for one in referenced if one.reference}
    if lacking := next((one for one in own if one.recording not in usable), None):
        raise BadInputError(
            f"{lacking.recording} has no reference. A relative model needs {FEWEST_OBSERVATIONS} "
            f"or more `normal` windows of the same sensors in its group, {lacking.group!r}. It "
            "takes vibration or sound from 3.2 kHz, ultrasound, and three channels of flux."
        )
    stock = [example for example in examples if example.pretraining]
    return [one for one in (*referenced, *stock) if _has_input(one)]


def _has_input(example: Example) -> bool:
    return bool(example.reference) or Kind.ULTRASOUND in example.window.signals


def baseline_of(observations: Sequence[Observation]) -> Baseline:
    """Return a commissioned baseline that holds just these observations."""
    rows: dict[tuple[str, tuple[str, ...]], list[list[float]]] = defaultdict(list)
    for one in observations:
        for prefix, sensor in one.sensors.items():
            if not sensor.is_axis:
                values = [one.indicators[name] for name in sensor.names]
                rows[prefix, sensor.names].append([*one.point, *values])
    reservoirs = [
        Reservoir(
            sensor=prefix,
            names=names,
            samples=Samples.of(np.arange(len(table)), np.array(table)),
            frozen=True,
        )
        for (prefix, names), table in rows.items()
        if len(table) >= FEWEST_OBSERVATIONS
    ]
    return Baseline(reservoirs=reservoirs)


def _measured(examples: Iterable[Example]) -> Iterator[tuple[Example, Mapping[str, float]]]:
    for batch in batches(examples):
        yield from zip(batch, measure_all([one.window for one in batch]), strict=True)
