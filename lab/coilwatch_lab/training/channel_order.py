"""Puts every window's channels in one order, whatever order each recording lists them in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from coilwatch.errors import BadInputError
from coilwatch.signals.channel_matching import Place, distinct_places, match_channels
from coilwatch.signals.sources import Kind
from coilwatch_lab.examples import Example
from coilwatch_lab.training.table import check_layout


def usual_places(examples: Sequence[Example], kind: Kind) -> tuple[Place, ...]:
    """Return the commonest list of places that the windows state, or nothing if none does."""
    having = (one for one in examples if kind in one.window.signals or kind in one.reference)
    sources = Counter(one.window.capture.source(kind) for one in having)
    stated: Counter[tuple[Place, ...]] = Counter()
    for source, count in sources.items():
        stated[distinct_places(source.channels)] += count
    return next((places for places, _ in stated.most_common() if places), ())


def in_one_order(examples: Sequence[Example]) -> list[Example]:
    ordered = list(examples)
    for kind in check_layout(examples):
        places = usual_places(examples, kind)
        ordered = [_reordered(example, kind, places) for example in ordered]
    return ordered


def _reordered(example: Example, kind: Kind, places: tuple[Place, ...]) -> Example:
    window = example.window
    if kind not in window.signals:
        return example
    source = window.capture.source(kind)
    order = match_channels(source, len(source.channels), places)
    if order is None:
        found, usual = (
            ", ".join(" ".join(place).strip() for place in listed)
            for listed in (distinct_places(source.channels), places)
        )
        raise BadInputError(
            f"{example.recording} has {kind} at {found}, and most recordings have it at {usual}. "
            "Train a model for each layout."
        )
    if list(order) == sorted(order):
        return example
    moved = replace(source, channels=tuple(source.channels[index] for index in order))
    sources = tuple(moved if one is source else one for one in window.capture.sources)
    signals = {**window.signals, kind: window.signals[kind][list(order)]}
    capture = replace(window.capture, sources=sources)
    return replace(example, window=replace(window, capture=capture, signals=signals))
