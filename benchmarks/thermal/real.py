"""The wind turbines' logs: the error of the expected temperature, and faults added to T06."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.thermal.peer import simple_alarm_days, simple_residuals_k
from benchmarks.thermal.plant import DAY_NS
from benchmarks.thermal.watching import Watch
from coilwatch.files.logs.joining import join_logs
from coilwatch.files.logs.options import LogOptions
from coilwatch.files.logs.reader import read_log
from coilwatch.schema.conditions import WINDING_HOT
from coilwatch.signals.readings import Reading
from coilwatch.thermal.findings import HOTTER
from coilwatch.thermal.sampling import GAP_NS, HOUR_NS
from coilwatch_alerting.rules.policy import Policy

_ONSET_DAYS = (60, 150, 240, 420, 510, 600)
_WAIT_DAYS = 14
"""After a fault has reached its full size."""
_FULL_RISE_K = 70
"""T06's rise at full load."""
_FAULTS = (
    *product(["One winding"], [False], [5, 7, 10, 20], [0]),
    *product(["One winding"], [False], [10], [30]),
    *product(["One winding"], [True], [10, 15, 30], [0]),
    *product(["All windings"], [False], [10, 15, 20], [0]),
    *product(["All windings"], [True], [20, 40], [0]),
    *product(["All windings"], [True], [40], [30]),
)
"""Where; whether it is in proportion to the rise; its size in K; the days that it takes to grow."""


def read_unit(folder: Path, unit: str) -> list[Reading]:
    file = read_log(folder / "transformer-temperature" / f"{unit}.csv", unit, LogOptions())
    return list(join_logs([file], LogOptions()).readings(unit))


def error_lines(readings: list[Reading]) -> Iterator[str]:
    """The model resumes from the measured value after a gap, so later rows are also given alone."""
    times_ns, residuals_k = map(np.array, zip(*Watch().feed(readings).residuals_k, strict=True))
    resumed_ns = np.maximum.accumulate(times_ns * (np.diff(times_ns, prepend=0) > GAP_NS))
    settled_k = residuals_k[times_ns - resumed_ns >= 6 * HOUR_NS]
    simple_k = simple_residuals_k(readings)[-len(residuals_k) // 3 :]
    for name, errors_k in (
        ("Coilwatch", residuals_k),
        ("Coilwatch, 6 h or more after a gap", settled_k),
        ("The simple model", simple_k),
    ):
        yield f"{name}: {np.sqrt(np.mean(errors_k**2)):.1f} K RMS"


def added_fault_lines(readings: list[Reading]) -> Iterator[str]:
    limit_c = Policy().temperature_limits_c[WINDING_HOT]
    places, watch, fed = sorted(readings[0].temperatures_c), Watch(), 0
    healthy_k = simple_residuals_k(readings)
    times_ns = np.array([reading.time_ns for reading in readings])
    delays: dict[tuple[str, bool, int, int], list[list[float]]] = {f: [[], [], []] for f in _FAULTS}
    for trial, day in enumerate(_ONSET_DAYS):
        onset_ns = readings[0].time_ns + day * DAY_NS
        onset = int(np.searchsorted(times_ns, onset_ns))
        watch.feed(readings[fed:onset]).residuals_k.clear()
        fed = onset
        for fault in _FAULTS:
            scope, is_proportional, size_k, growth_days = fault
            end = int(np.searchsorted(times_ns, onset_ns + (growth_days + _WAIT_DAYS) * DAY_NS))
            rows, days = readings[onset:end], (times_ns[onset:end] - onset_ns) / DAY_NS
            measured_c = np.array([[r.temperatures_c[p] for p in places] for r in rows])
            added_k = np.ones_like(measured_c) * size_k
            added_k *= np.minimum(1, days / growth_days)[:, None] if growth_days else 1
            if is_proportional:
                added_k *= (measured_c - np.array([[r.ambient_c] for r in rows])) / _FULL_RISE_K
            if scope == "One winding":
                added_k *= np.arange(3) == trial % 3
            faulty_c = measured_c + added_k
            raised = deepcopy(watch).feed(
                replace(r, temperatures_c=dict(zip(places, row, strict=True)))
                for r, row in zip(rows, faulty_c.tolist(), strict=True)
            )
            alarms = (at for at, _, one in raised.raised if one.sign in HOTTER)
            found = (
                [(at - onset_ns) / DAY_NS for at in alarms],
                simple_alarm_days(days, healthy_k[onset:end] + added_k),
                days[faulty_c.max(1) >= limit_c].tolist(),
            )
            for so_far, days_found in zip(delays[fault], found, strict=True):
                so_far += days_found[:1]
    yield f"| Added to T06 | Coilwatch | The simple model | A limit of {limit_c:g} °C |"
    yield "|---|---|---|---|"
    for (scope, is_proportional, size_k, growth_days), methods in delays.items():
        name = f"{scope}, {size_k} K" + " at full load" * is_proportional
        name += f", over {growth_days} days" * bool(growth_days)
        cells = (
            f"{len(d)} in {median(d):.1f} d (worst {max(d):.1f})" if d else "0" for d in methods
        )
        yield f"| {name} | {' | '.join(cells)} |"
