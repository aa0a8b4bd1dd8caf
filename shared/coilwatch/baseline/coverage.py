"""Which faults a set of sensors would not show."""

from collections.abc import Mapping
from functools import lru_cache

from coilwatch.features.catalogue import describe, for_any_channels
from coilwatch.schema.conditions import meaning_of
from coilwatch.signals.recipe import CYCLES, POINTS
from coilwatch.signals.sources import Kind


def unseen_faults(top_orders: Mapping[Kind, int]) -> dict[str, str]:
    """Return a sentence for each fault that is not shown, from each kind's highest harmonic."""
    return dict(_unseen(tuple(top_orders.items())))


@for_any_channels
def top_order_of(names: tuple[str, ...]) -> int:
    """Return the highest harmonic that a sensor's indicators show its sample rate to reach.

    Where they hold only a selection of harmonics they show no limit.
    """
    orders = {about.order for about in map(describe, names) if about.order}
    return len(orders) if orders == set(range(1, len(orders) + 1)) else POINTS // CYCLES // 2


@lru_cache(maxsize=256)
def _unseen(top_orders: tuple[tuple[Kind, int], ...]) -> tuple[tuple[str, str], ...]:
    sentences = []
    for fault in dict.fromkeys(fault for kind in Kind for fault in kind.definition.faults):
        needs = {k: k.definition.faults[fault] for k in Kind if fault in k.definition.faults}
        present = [(kind, top) for kind, top in top_orders if kind in needs]
        if any(top >= needs[kind].least_order for kind, top in present):
            continue
        words = meaning_of(fault).words
        if present:
            kind, top = present[0]
            sentence = (
                f"{words}: {needs[kind].words} cannot be seen at this sample rate. The {kind} "
                f"reaches {top} times the line frequency, and needs {needs[kind].least_order}."
            )
        else:
            sentence = f"{words}: cannot be seen without {' or '.join(needs)}."
        sentences.append((fault, sentence))
    return tuple(sentences)
