"""Fits a thermal model to a training set, finding the fans' switching if no signal gives it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isnan

import numpy as np
import scipy  # its parts load on first use, and take 30 MB that a site with no probes does without

from coilwatch.thermal.fan_states import FEWEST_SAMPLES, Mask, Steps, switches
from coilwatch.thermal.model import (
    ASSUMED_AMBIENT_C,
    CORE_TIME_CONSTANT_H,
    FANS_OFF_C,
    FORCED_EXPONENT,
    NATURAL_EXPONENT,
    Cooling,
    Fans,
    Scatter,
    ThermalModel,
    Tracker,
)
from coilwatch.thermal.phases import phase_indices
from coilwatch.thermal.sampling import Sample
from coilwatch.thermal.training_set import Column, TrainingSet

_TIME_CONSTANTS_H = (0.1, 10.0)
"""From a small winding under a fan to a probe on a large core."""
_FANS_LEAVE = 0.75
"""Unsignalled fans are believed in if they leave at most this share of the RMS error."""
_POOR_FIT_K = 3.0
"""With more RMS error than this, fans are looked for even where no thermostat fits."""
_REFITS = 4
"""Each takes the fans' states from the model before it."""
_THERMOSTAT_K = 3.0
"""A relay's switching point, as logged, varies by its rounding and by what one sample misses."""
_NO_THERMOSTAT_K = 20.0
"""Fans on a timer or on the load may stay off in weather this much warmer."""
_RESOLUTION_K = 0.3
"""The standard deviation of rounding to whole degrees."""


@dataclass(frozen=True)
class _Data:
    hours: Column
    """Since the sample before, or 0 after a gap."""
    shares: Column
    """(4, samples): each phase's load as a share of the highest, and the RMS of the three."""
    core_heat: Column
    ambient_c: Column
    probes_c: dict[str, Column]
    hottest_c: Column
    phases: dict[str, int]


def fit_model(training: TrainingSet) -> ThermalModel | None:
    """Return None if no probe was there for most of the samples, or no load."""
    in_amperes = _is_mostly_known(training.input("i1"))
    loads = np.array(
        [training.input(n) for n in (("i1", "i2", "i3"), ("load",) * 3)[1 - in_amperes]]
    )
    ambient_c, signal = training.input("ambient"), training.input("fans")
    has_ambient, has_signal = _is_mostly_known(ambient_c), _is_mostly_known(signal)
    if not has_ambient:
        ambient_c[:] = ASSUMED_AMBIENT_C
    probes = {p: c for p in training.probes if _is_mostly_known(c := training.probe(p))}
    kept = np.isfinite(loads[0] + ambient_c) & np.isfinite(list(probes.values())).any(0)
    if kept.sum() < 2 * FEWEST_SAMPLES or not (full_load := float(loads[:, kept].max())):
        return None
    hours = (training.input("hours") * np.r_[False, kept[:-1]])[kept]
    shares = loads[:, kept] / full_load
    square = (shares**2).mean(0)
    probes = {place: column[kept] for place, column in probes.items()}
    data = _Data(
        hours,
        np.vstack([shares, np.sqrt(square)]),
        _lagged(square, hours, CORE_TIME_CONSTANT_H),
        ambient_c[kept],
        probes,
        np.nanmax(list(probes.values()), axis=0),
        phase_indices(tuple(probes)),
    )
    signal = signal[kept] if has_signal else np.full(len(hours), np.nan)

    def model_of(fans_on: Mask) -> tuple[ThermalModel, float]:
        coolings, error_k = _fit_coolings(data, fans_on)
        heat = _lagged(square, hours, coolings[0].time_constant_h)
        model = ThermalModel(
            natural=coolings[0],
            fans=_fans(data, fans_on, coolings) if fans_on.any() else None,
            phases=data.phases,
            in_amperes=in_amperes,
            full_load=full_load,
            heat_range=_span(heat),
            ambient_range_c=_span(data.ambient_c) if has_ambient else None,
            hottest_range_c=_span(data.hottest_c),
        )
        return model, error_k

    def refitted(fans_on: Mask) -> tuple[ThermalModel | None, float]:
        fits: list[tuple[ThermalModel, float]] = []
        while len(fits) <= _REFITS and switches(fans_on, hours):
            fits.append(model_of(fans_on))
            fans_on = np.array([tracker.fans_on for tracker in _track(fits[-1][0], data, signal)])
        warm = (fit for fit in fits if fit[0].fans and fit[0].fans.on_above_c > FANS_OFF_C)
        return min(warm, key=lambda fit: fit[1], default=(None, np.inf))

    def with_hidden_fans(error_k: float) -> ThermalModel | None:
        most_k = _FANS_LEAVE * error_k
        steps = Steps.of(data.probes_c, data.shares[3], data.ambient_c, hours)
        model, left_k = refitted(steps.by_thermostat())
        if left_k < most_k:
            return model
        if error_k < _POOR_FIT_K:
            return None
        # A free choice for each step fits any unit better, so this one is judged as it will run.
        model, _ = refitted(steps.by_cooling())
        return model if model and _scatter(model, data, signal).overall < most_k else None

    never = np.zeros(len(hours), bool)
    if has_signal:
        fans_on = signal == 1
        model, _ = model_of(fans_on if switches(fans_on, hours) else never)
        if model.fans is None:
            model = replace(model, only_fan_state=bool(fans_on.mean() > 0.5))
    else:
        model, error_k = model_of(never)
        if error_k > 2 * _RESOLUTION_K:
            model = with_hidden_fans(error_k) or model
    return replace(model, scatter=_scatter(model, data, signal))


def _fit_coolings(data: _Data, fans_on: Mask) -> tuple[list[Cooling], float]:
    """Return natural cooling, forced cooling if the fans ran, and the RMS error.

    Given the time constants the model is linear in its rises, so only those are searched for.
    """
    states = [(~fans_on, NATURAL_EXPONENT), (fans_on, FORCED_EXPONENT)][: 1 + fans_on.any()]
    # Fans only cool: each natural rise is the forced one, and a part that is not negative.
    summing = np.kron(np.triu(np.ones((len(states), len(states)))), np.eye(3))
    problems = {}
    for place, measured in data.probes_c.items():
        share = data.shares[data.phases.get(place, 3)]
        terms = [on * x for on, power in states for x in (1.0, share**power, data.core_heat)]
        follows = (data.hours > 0) & np.isfinite(measured + np.roll(measured, 1))
        problems[place] = np.array([*terms, data.ambient_c]).T, follows, np.nan_to_num(measured)

    def solve(log_time_constants: Column) -> tuple[float, dict[str, Column]]:
        decay = np.exp(-data.hours / np.exp(log_time_constants)[fans_on.astype(int)])
        squares, count, rises = 0.0, 0, {}
        for place, (terms, follows, measured) in problems.items():
            driven = terms * ((1 - decay) * follows)[:, None]
            driven[:, -1] += measured * ~follows
            lagged = _recur(decay * follows, driven)
            parts, norm = scipy.optimize.nnls(lagged[:, :-1] @ summing, measured - lagged[:, -1])
            rises[place] = summing @ parts
            squares, count = squares + norm**2, count + follows.sum()
        return float(np.sqrt(squares / max(1, count))), rises

    count = len(states)
    best = scipy.optimize.minimize(
        lambda logs: solve(logs)[0],
        np.zeros(count),
        method="Nelder-Mead",
        bounds=[np.log(_TIME_CONSTANTS_H)] * count,
        options={"initial_simplex": np.eye(count + 1, count), "xatol": 0.05, "fatol": 0.01},
    ).x
    error_k, rises = solve(best)
    return [
        Cooling(
            float(np.exp(best[n])),
            exponent,
            {place: tuple(k[3 * n : 3 * n + 3].round(2).tolist()) for place, k in rises.items()},
        )
        for n, (_, exponent) in enumerate(states)
    ], error_k


def _fans(data: _Data, fans_on: Mask, coolings: list[Cooling]) -> Fans:
    follows = data.hours > 0
    peak_c = np.maximum(data.hottest_c, np.roll(data.hottest_c, 1))
    starts_c = peak_c[fans_on & ~np.roll(fans_on, 1) & follows]
    highest_off_c = np.percentile(data.hottest_c[~fans_on & follows], 99.9)
    start_c = np.percentile(starts_c, 75) if len(starts_c) else -np.inf
    is_thermostat = start_c > highest_off_c - 2 * _THERMOSTAT_K
    errors = []
    for place, measured in data.probes_c.items():
        share, before = data.shares[data.phases.get(place, 3)], np.roll(measured, 1)
        steps = []
        for cooling in coolings:
            idle, winding, core = cooling.rises_k[place]
            rise = idle + winding * share**cooling.exponent + core * data.core_heat
            gain = 1 - np.exp(-data.hours / cooling.time_constant_h)
            steps.append((data.ambient_c + rise - before) * gain)
        errors.append((measured - before - np.where(fans_on, steps[1], steps[0]))[follows])
    return Fans(
        coolings[1],
        on_above_c=float(highest_off_c + (_THERMOSTAT_K if is_thermostat else _NO_THERMOSTAT_K)),
        off_below_c=float(np.percentile(data.hottest_c[fans_on], 1) - _THERMOSTAT_K),
        step_scatter_k=float(np.hypot(np.sqrt(np.nanmean(np.square(errors))), _RESOLUTION_K)),
    )


def _track(model: ThermalModel, data: _Data, signal: Column) -> Iterator[Tracker]:
    """Run the model over its own training set, just as it will run live."""
    tracker = Tracker()
    loads = (data.shares[:3] * model.full_load).T.tolist()
    probes = np.array(list(data.probes_c.values())).T.tolist()
    columns = data.hours.tolist(), data.ambient_c.tolist(), signal.tolist(), loads, probes
    for hours, ambient_c, fans, load, row in zip(*columns, strict=True):
        measured = {p: c for p, c in zip(data.probes_c, row, strict=True) if not isnan(c)}
        sample = Sample(0, measured, ambient_c, fans_on=None if isnan(fans) else bool(fans))
        tracker.advance(model, sample, load, hours)
        yield tracker


def _scatter(model: ThermalModel, data: _Data, signal: Column) -> Scatter:
    overall, common, fast = [], [], []
    apart: dict[str, list[float]] = {place: [] for place in data.probes_c}
    for tracker in _track(model, data, signal):
        common.append(tracker.common_k())
        for place in tracker.measured_c:
            overall.append(tracker.residuals_k[place])
            apart[place].append(overall[-1] - common[-1])
            fast.append(tracker.fast_rise_k(place))
    return Scatter(_rms(overall), _rms(common), {p: _rms(k) for p, k in apart.items()}, _rms(fast))


def _lagged(values: Column, hours: Column, time_constant_h: float) -> Column:
    decay = np.exp(-hours / time_constant_h) * (hours > 0)
    return _recur(decay, ((1 - decay) * values)[:, None])[:, 0]


def _recur(decay: Column, driven: Column) -> Column:
    """Return y[n] = decay[n] * y[n - 1] + driven[n] for each column, as a bidiagonal solve."""
    bands = np.array([np.ones_like(decay), -np.roll(decay, -1)])
    solved: Column = scipy.linalg.lapack.dtbtrs(bands, driven, uplo="L", diag="U")[0]
    return solved


def _is_mostly_known(column: Column) -> bool:
    return bool(np.isfinite(column).mean() >= 0.5)


def _span(values: Column) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def _rms(values: list[float]) -> float:
    return round(float(np.sqrt(np.mean(np.square(values)))), 3)
