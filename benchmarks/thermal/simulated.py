"""False alarms and faults found, on plants that are drawn at random."""

from collections import Counter
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from math import nan
from random import Random
from statistics import median

from benchmarks.thermal.plant import DAY_NS, PLACES, START_NS, Factors, Plant
from benchmarks.thermal.watching import Watch

_HEALTHY_DAYS, _FAULT_DAY, _WAIT_DAYS = 240, 20, 7
_SIZES_K = ((5, 10), (10, 15), (15, 20), (20, 30), (30, 100))


def draw_plant(seed: int) -> Plant:
    random = Random(seed)
    peak, growth = random.uniform(0.5, 1.0), random.choice([1, 1, 0.6, 1.5, 2.5])
    start_c = random.uniform(65, 100)
    first, middle, last = (random.uniform(1 - random.choice([0.02, 0.3]), 1) for _ in PLACES)
    has_currents = random.random() < 0.75
    return Plant(
        winding_h=random.uniform(0.4, 3.5),
        core_h=random.uniform(3, 12),
        rated_rise_k=random.uniform(45, 80),
        core_rise_k=random.uniform(20, 70),
        middle=random.uniform(0.8, 1),
        thermostat_c=random.choice([None, (start_c, start_c - random.uniform(8, 0.3 * start_c))]),
        fan_gain=random.uniform(0.5, 1.3),
        room_follows=random.choice([1, 1, 0.5]),
        load=lambda day: peak / max(1, growth) * (growth if day > 60 else 1),
        night=random.uniform(0, 0.8),
        unbalance=(first, middle, last) if has_currents else (1, 0.97, 0.95),
        first_day=random.uniform(0, 365),
        row_s=random.choice([600, 600, 900, 1800, 3600]),
        gaps=random.choice([0, 0, 0.3]),
        places=random.choice([PLACES, PLACES, PLACES, ("B",)]),
        has_ambient=random.random() < 0.7,
        has_currents=has_currents,
        has_fan_signal=random.random() < 0.3,
    )


def _from_fault_day(factors: Factors) -> Callable[[float], Factors]:
    return lambda day: factors if day >= _FAULT_DAY else (1, 1, 1)


def _faults(plant: Plant) -> Iterator[tuple[str, Plant]]:
    """Yield the plant with a share of its cooling lost, or with fans that stop."""
    for scope, hit in (("all", (1, 1, 1)), ("one", (0, 0, 1)))[: 1 + (len(plant.places) == 3)]:
        for part, lost in (("cooling", 0.3), ("cooling", 0.5), ("fans", 1.0)):
            first, middle, last = (1 - lost * is_hit for is_hit in hit)
            left = _from_fault_day((first, middle, last))
            if part == "cooling":
                yield scope, replace(plant, cooling=left)
            elif plant.thermostat_c:
                yield scope, replace(plant, fans=left)


def simulated_lines(seeds: range) -> Iterator[str]:
    false: Counter[str] = Counter()
    errors_k = []
    trials: list[tuple[str, float, float | None]] = []
    fault_ns, days = START_NS + _FAULT_DAY * DAY_NS, _FAULT_DAY + _WAIT_DAYS
    for seed in seeds:
        plant = draw_plant(seed)
        healthy = list(plant.readings(_HEALTHY_DAYS, seed))
        before = Watch().feed(r for r in healthy if r.time_ns < fault_ns)
        watch = deepcopy(before).feed(r for r in healthy if r.time_ns >= fault_ns)
        false.update(f"{condition} (plant {seed})" for _, condition, _ in watch.raised)
        errors_k.append(watch.rms_k)
        for scope, faulty in _faults(plant):
            readings = list(faulty.readings(days, seed))
            size_k = max(
                degrees - usual.temperatures_c[place]
                for reading, usual in zip(readings, healthy, strict=False)
                for place, degrees in reading.temperatures_c.items()
            )
            watch = deepcopy(before).feed(r for r in readings if r.time_ns >= fault_ns)
            found_ns = next((at for at, _, _ in watch.raised if at >= fault_ns), None)
            delay = None if found_ns is None else (found_ns - fault_ns) / DAY_NS
            trials.append((scope, size_k, delay))
    yield f"{len(seeds)} healthy plants, {_HEALTHY_DAYS} days each: {dict(false) or 'no finding'}"
    yield f"RMS error: median {median(errors_k):.1f} K, worst {max(errors_k):.1f} K\n"
    yield "| The fault adds, at its peak | Found in one winding | Found in all | Median delay |"
    yield "|---|---|---|---|"
    for least_k, most_k in _SIZES_K:
        sized = [(scope, delay) for scope, size_k, delay in trials if least_k <= size_k < most_k]
        hits = ([d is not None for s, d in sized if s == scope] for scope in ("one", "all"))
        found = (f"{sum(each)} of {len(each)}" for each in hits)
        delay_h = 24 * median([delay for _, delay in sized if delay is not None] or [nan])
        yield f"| {least_k} to {most_k} K | {' | '.join(found)} | {delay_h:.0f} h |"
