"""One asset through the alerting service's own decisions, with its default policy."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field

from benchmarks.baseline.tapes import Heard
from coilwatch.baseline.detector import Baseline
from coilwatch.schema.alarms import Alert, Event
from coilwatch.schema.conditions import Category
from coilwatch.signals.readings import Reading
from coilwatch_alerting.handlers.measurements import on_reading, on_window
from coilwatch_alerting.state import Asset


@dataclass
class Outcome:
    alerts: list[Alert] = field(default_factory=list)
    """Each time that a transformer alarm sounded, whether as a new incident or an old one again."""
    watches: dict[str, Baseline] = field(default_factory=dict)
    commissioned_bursts: int = 0


def run(
    heard: Iterable[Heard],
    *,
    readings: bool,
    models: bool = True,
    watches: dict[str, Baseline] | None = None,
) -> Outcome:
    """Send each window, with or without the reading before it. `watches` skips commissioning."""
    asset = Asset("unit")
    asset.baselines.update(deepcopy(watches or {}))
    outcome = Outcome(watches=asset.baselines)
    for one in heard:
        now_ns = one.window.end_ns
        if readings:
            load, voltage, degrees = one.reading.load, one.reading.voltage, one.reading.temperature
            temperatures = {} if degrees is None else {"winding": degrees}
            on_reading(asset, Reading(asset.name, now_ns, load, voltage, temperatures), now_ns)
        on_window(asset, one.window, one.indicators, one.predictions if models else (), now_ns)
        outcome.commissioned_bursts += any(s.progress == 1 for s in asset.state.baselines.values())
        outcome.alerts += [
            alert
            for alert in asset.take_pending().alerts
            if alert.category is Category.TRANSFORMER
            and alert.event in (Event.RAISED, Event.RECURRED)
        ]
    return outcome
