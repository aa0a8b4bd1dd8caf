"""Gives the bench's assets a relay's readings too, and the thermal model that those commission."""

import time

import numpy as np

from coilwatch.schema import topics
from coilwatch.signals.readings import Reading
from coilwatch.stream.local import ManualClock
from coilwatch_cli.bench.workload import UNITS, asset_name
from coilwatch_cli.local.pipeline import LocalPipeline

_DAY_NS, _EVERY_NS = 86_400 * 10**9, 600 * 10**9
_DAYS = 15
_RATED_A = 1400
_WINDING_LAG = 0.07
"""Of a day."""


def reading_of(number: int, time_ns: int) -> Reading:
    """Three probes, three currents, the load and the room, under a daily cycle."""
    random = np.random.default_rng([number % UNITS, time_ns // _EVERY_NS])
    load, heat = 0.6 + 0.25 * np.sin(2 * np.pi * (time_ns / _DAY_NS - np.array([0, _WINDING_LAG])))
    ambient_c = round(20 + random.normal(0, 0.3), 1)
    windings_c = (ambient_c + 90 * heat**2 + random.normal(0, 0.3, 3)).round(1)
    amperes = (_RATED_A * load * random.normal(1, 0.01, 3)).round(1)
    return Reading(
        asset_name(number),
        time_ns,
        load_pu=round(float(load), 3),
        temperatures_c=dict(zip("ABC", windings_c.tolist(), strict=True)),
        ambient_c=ambient_c,
        currents_a=dict(zip("ABC", amperes.tolist(), strict=True)),
    )


async def with_thermal_models() -> dict[bytes, bytes]:
    """Return alerting's state after one asset of each unit has sent two weeks of readings."""
    end_ns = time.time_ns() - 3 * _EVERY_NS
    clock = ManualClock(end_ns - _DAYS * _DAY_NS)
    pipeline = LocalPipeline(clock=clock)
    while clock.now_ns < end_ns:
        clock.now_ns += _EVERY_NS
        await pipeline.push(reading_of(number, clock.now_ns) for number in range(UNITS))
    return dict(pipeline.log.latest(topics.ALERTING_STATE))
