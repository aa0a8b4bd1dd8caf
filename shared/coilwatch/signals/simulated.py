"""The mark on simulated signals, so that no result on them can pass for a real one."""

from collections.abc import Iterable

from coilwatch.signals.sources import Source

SIMULATED = "simulated_"
"""Starts the name of each of the simulator's sensors."""


def has_simulated(sources: Iterable[Source]) -> bool:
    return any(c.sensor.startswith(SIMULATED) for source in sources for c in source.channels)
