"""The demo's fleet as an endless stream, for services that have no sensors yet."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from threading import Event

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.signals.captures import Block
from coilwatch.signals.readings import Reading
from coilwatch_cli.demo.fleet import HISTORY_HOURS, Transformer, make_transformers

Batch = list[Block | Reading]

_PAST_ROUNDS = round(1.1 * Commissioning.observations)
_PAST_ROUND_NS = round(1.1 * Commissioning.duration_s / _PAST_ROUNDS * 1e9)
_ROUNDS_IN_A_BATCH = 20


def simulated_fleet() -> list[Transformer]:
    """Return the demo's transformers, under names that no real asset's baseline would share."""
    return [replace(t, asset=f"sim-{t.asset}") for t in make_transformers()]


def history(transformers: Sequence[Transformer], now_ns: int, stop: Event) -> Iterator[Batch]:
    """Yield a healthy past, as backfill, a little longer than a baseline needs by default."""
    aged = [
        replace(t, history_hours=t.history_hours * _PAST_ROUNDS // HISTORY_HOURS)
        for t in transformers
    ]
    for first in range(-_PAST_ROUNDS, 0, _ROUNDS_IN_A_BATCH):
        if stop.is_set():
            return
        yield [
            item
            for round_ in range(first, min(first + _ROUNDS_IN_A_BATCH, 0))
            for transformer in aged
            for item in transformer.items_of_round(now_ns + round_ * _PAST_ROUND_NS, round_)
        ]


def live(
    transformers: Sequence[Transformer],
    every_s: float,
    rounds: int | None,
    stop: Event,
    report: Callable[[str], None],
) -> Iterator[Batch]:
    """Yield a reading and a burst of each transformer, round after round."""
    due_s = time.monotonic()
    for round_ in islice(count(), rounds):
        if stop.wait(due_s - time.monotonic()):
            return
        due_s, now_ns = time.monotonic() + every_s, time.time_ns()
        for transformer in transformers:
            if transformer.description and transformer.from_round == round_:
                report(f"{transformer.asset}: {transformer.description}")
        yield [
            i
            for t in transformers
            for i in t.items_of_round(now_ns - round(t.burst_s * 1e9), round_)
        ]
