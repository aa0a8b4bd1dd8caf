"""Publishes the counts of each partition that this replica owns, under the partition's number.

A sum over partitions is then the fleet, however many replicas share them. Two replicas may both
report a partition while it changes hands, so a query takes the maximum by partition first.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import get_args

from prometheus_client import Gauge

from coilwatch.schema.alarms import Event, Health, State
from coilwatch.schema.conditions import CONDITIONS, Category, meaning_of
from coilwatch.serving import metrics
from coilwatch_alerting.exporters.fleet_counts import BASELINE_STATUSES, HEARD, FleetCounts
from coilwatch_alerting.processor import Alerting

_LOOK_S = 0.5
_RECOUNT_S, _LONGEST_RECOUNT_S = 5.0, 30.0
_COUNTED_PER_S = 10
"""Assets of a partition. A larger one is counted less often."""
_ASSETS_AT_ONCE = 200
_MEANINGS = {condition: meaning_of(condition) for condition in CONDITIONS}
_RANKS = {(meaning.category, meaning.severity) for meaning in _MEANINGS.values()}
_OPEN_STATES = [state for state in State if state is not State.CLOSED]

Series = tuple[Gauge, tuple[str, ...]]


class FleetGauges:
    def __init__(self) -> None:
        self._shown: dict[int, set[Series]] = {}

    def show(self, partition: int, counts: FleetCounts) -> None:
        values = {(g, (str(partition), *labels)): value for g, labels, value in _values(counts)}
        for (gauge, labels), value in values.items():
            gauge.labels(*labels).set(value)
        for gauge, labels in self._shown.get(partition, set()) - values.keys():
            gauge.remove(*labels)
        self._shown[partition] = set(values)

    def keep_only(self, partitions: set[int]) -> None:
        for partition in self._shown.keys() - partitions:
            for gauge, labels in self._shown.pop(partition):
                gauge.remove(*labels)


async def keep_counting(owned: Callable[[], Sequence[Alerting]]) -> None:
    """Count on the event loop: the thread that serves a scrape would see assets half changed."""
    # Prometheus sees no increase in a counter that first appears at 1, and alarms are rare.
    for category, event in product([*Category, "advisory"], Event):
        metrics.ALERTS.labels(category, event)
    gauges = FleetGauges()
    due_s: dict[Alerting, float] = {}
    while True:
        due_s = {processor: due_s.get(processor, 0.0) for processor in owned()}
        gauges.keep_only({processor.assignment.partition for processor in due_s})
        for processor in due_s:
            if time.monotonic() >= due_s[processor]:
                gauges.show(processor.assignment.partition, await _count_assets(processor))
                pause_s = max(_RECOUNT_S, len(processor.store.assets) / _COUNTED_PER_S)
                due_s[processor] = time.monotonic() + min(pause_s, _LONGEST_RECOUNT_S)
        await asyncio.sleep(_LOOK_S)


async def _count_assets(processor: Alerting) -> FleetCounts:
    counts, now_ns = FleetCounts(), time.time_ns()
    for number, asset in enumerate(list(processor.store.assets.values()), 1):
        counts.add(asset, now_ns)
        if number % _ASSETS_AT_ONCE == 0:
            await asyncio.sleep(0)
    return counts


def _values(counts: FleetCounts) -> Iterator[tuple[Gauge, tuple[str, ...], float]]:
    """Zeros too, so that a missing series means that no one is counting."""
    for health in get_args(Health):
        yield metrics.ASSETS, (health,), counts.health[health]
    for within in HEARD:
        yield metrics.ASSETS_HEARD, (within,), counts.heard[within]
    for status in BASELINE_STATUSES:
        yield metrics.BASELINES, (status,), counts.baselines[status]
    for kind in {(*rank, state) for rank in _RANKS for state in _OPEN_STATES} | set(counts.alarms):
        yield metrics.OPEN_ALARMS, kind, counts.alarms[kind]
    known = {(meaning.category, condition) for condition, meaning in _MEANINGS.items()}
    for condition in known | set(counts.conditions):
        yield metrics.CONDITIONS, condition, counts.conditions[condition]
    yield metrics.STALE_ALARMS, (), counts.stale_alarms
    yield metrics.WATCH_LIST, (), counts.watch_list
    yield from _extremes(counts)


def _extremes(counts: FleetCounts) -> Iterator[tuple[Gauge, tuple[str, ...], float]]:
    thermal = counts.thermal
    windings = (winding for status in thermal for winding in status.windings)
    excesses_k = [w.measured_c - w.expected_c for w in windings if w.expected_c is not None]
    for gauge, choose, values in (
        (metrics.HIGHEST_SCORE, max, counts.scores),
        (metrics.HIGHEST_LOAD, max, counts.loads_pu),
        (metrics.LEAST_MARGIN, min, counts.margins_k),
        (metrics.HIGHEST_EXCESS, max, excesses_k),
        (metrics.HIGHEST_HOT_SPOT, max, [status.hot_spot_c for status in thermal]),
        (metrics.HIGHEST_AGEING_RATE, max, [status.ageing_rate for status in thermal]),
        (metrics.MOST_LIFE_USED, max, [status.life_used_h * 3600 for status in thermal]),
        (metrics.LEAST_SPARE_LOAD, min, [status.spare_load_pu for status in thermal]),
    ):
        if known := [value for value in values if value is not None]:
            yield gauge, (), choose(known)
