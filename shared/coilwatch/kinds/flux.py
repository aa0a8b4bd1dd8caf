"""Leakage flux beside a winding, whose shape shows shorted turns and deformation."""

from collections.abc import Mapping, Sequence
from math import hypot, isfinite, nan, radians, sqrt

import numpy as np
from numpy.typing import NDArray

from coilwatch.baseline.model import (
    THRESHOLD,
    UNLOADED,
    Activity,
    Deviation,
    OperatingPoint,
    Past,
    PastComparison,
    columns,
)
from coilwatch.baseline.observation import SensorIndicators
from coilwatch.baseline.regression import Floats, fit
from coilwatch.features.catalogue import describe, for_any_channels
from coilwatch.features.harmonics import harmonic_names
from coilwatch.features.measurement import TINY, WHOLE_SOURCE, Measured, SourceBatch, columns_of
from coilwatch.features.model_features import phasor_features
from coilwatch.features.supply_waveform import (
    FLOWING,
    INRUSH_PERCENT,
    ORDERS,
    SupplyWaveform,
    line_level,
)
from coilwatch.kinds.definition import FaultSign, KindDefinition, QuantityDefinition
from coilwatch.schema.conditions import DC_BIAS, FLOW_CHANGE, UNBALANCED_LOAD
from coilwatch.schema.verdicts import TRANSIENT, UNKNOWN

_SHAPE_FLOOR = {"share": 0.5, "in_phase": 0.8, "quadrature": 0.8}
"""Least standard deviation, in %. Gains drift, and the next phase's load is never quite equal."""
_LOAD_FREE = 3.0
"""In % of the usual level: magnetising current and stray fields, which tell at light load."""
_LOAD_FREE_DRIFT = 0.3
"""In % of the usual level: how much those move with the voltage and with the neighbours."""
_SATURATION = 0.5
"""A core that saturates on one side adds about as much at 1f as at 2f, in a shape of its own."""
_TURNING = 2.5
"""Of that load-free part, which keeps the voltage's phase. Reversed flow turns it over, which moves
the shape by twice its size, and by more if it lay across two of the products."""
_UNSENT_LAG = 35.0
"""In degrees: from a power factor of 0.8 to 1, as when a capacitor bank is switched in. Turning by
a small angle moves the load-free part by that share of its size, and may show in phase alone."""
_UNBALANCE = 0.5
"""Of a change in the load's unbalance. With a sensor on each phase, products move twice as far."""
_MOSTLY_LOAD_FREE = 50.0
"""In % of the level. From here on the shape is that of the stray fields, as it may be at a usual
load that is light, behind a wind turbine. It no longer moves in proportion to that part."""


def _measure(batch: SourceBatch) -> Measured:
    """The field is linear in the current, so its shape over the sensors ignores the load."""
    if not (valid := batch.channels()):
        return Measured([])
    wave, count = SupplyWaveform.of(batch), len(batch.defects)
    whole = {"noise": wave.noise, "even": wave.even, "thd": wave.thd}
    if len(valid) == count:
        first, last = wave.amplitudes[:, :1], wave.amplitudes[:, -1:]
        whole |= {"level": wave.level, "asymmetry": 200 * (first - last) / (first + last)}
    shares = columns_of(wave.lines.channels, share=100 * wave.amplitudes / wave.level)
    # Each channel with the next, around a ring. Products have no reference, and no angle to wrap.
    ring = ((n, (n + 1) % count) for n in range(count if count > 2 else count - 1))
    pairs = tuple(pair for pair in ring if {*pair} <= {*valid})
    firsts, seconds = (wave.phasors[:, [valid.index(pair[n]) for pair in pairs]] for n in (0, 1))
    products = 100 * firsts * seconds.conj() / wave.level**2
    paired = columns_of(pairs, in_phase=products.real, quadrature=products.imag)
    return Measured([wave.lines, columns_of(WHOLE_SOURCE, **whole), shares, paired], wave.paces)


def _activity(indicators: Mapping[str, float], sensor: SensorIndicators) -> Activity:
    level, noise = line_level(indicators, sensor.names), indicators.get(f"{sensor.prefix}noise", 0)
    return Activity.RUNNING if level > FLOWING * noise else Activity.UNLOADED


def _is_idle(levels: Floats, shapes: Floats) -> NDArray[np.bool_]:
    """Tell which observations are light, and of a shape that is mostly the stray field's.

    The shape stops changing once that is all there is, so they would flatten the fitted slopes.
    """
    heavy = levels.argsort()[len(levels) * 9 // 10]
    is_unlike = np.abs(shapes - shapes[heavy]).max(axis=1) > _MOSTLY_LOAD_FREE
    is_idle: NDArray[np.bool_] = is_unlike & (levels < levels[heavy] / 2)
    return is_idle


@for_any_channels
def _roles(names: tuple[str, ...]) -> tuple[list[int], dict[int, float]]:
    """Return the columns that follow the current, and the floor of each column of the shape."""
    at = columns(names)
    proportional = [c for name in (*harmonic_names(ORDERS), "level") for c in at.get(name, [])]
    floors = {c: floor for name, floor in _SHAPE_FLOOR.items() for c in at.get(name, [])}
    return proportional, floors


class _FluxModel:
    """A healthy winding's leakage flux has one shape, whatever the current."""

    def __init__(self, past: Past) -> None:
        self._names, self._at = past.names, columns(past.names)
        rows = past.rows()
        self._proportional, self._floors = _roles(past.names)
        levels = np.sqrt((rows[:, self._at["1f"]] ** 2).mean(axis=1)) + TINY
        is_loaded = ~_is_idle(levels, rows[:, list(self._floors)])
        rows, levels = rows[is_loaded], levels[is_loaded]
        self._usual = float(np.median(levels))
        points = [OperatingPoint(*point) for point in past.points()[is_loaded].tolist()]
        self._unbalance = float(np.median([*filter(isfinite, (p.unbalance for p in points))] or 0))
        self._lag = float(np.median([*filter(isfinite, (p.lag for p in points))] or nan))

        rows[:, self._proportional] *= 100 / levels[:, None]
        lightness, width = self._usual / levels, len(past.names)
        priors = np.full((width, 1), _LOAD_FREE)
        least = np.array([0.05 if column in self._floors else 1e-3 for column in range(width)])
        self._fit = fit(rows, lightness[:, None] - 1, priors, np.maximum(lightness, 1), least)
        self._load_free = float(np.abs(self._fit.coefficients[list(self._floors), 1]).max())

    def compare(self, indicators: Mapping[str, float], point: OperatingPoint) -> PastComparison:
        names, at = self._names, self._at
        live = [column for column in at["1f"] if names[column] in indicators]
        level, scale = self._level(indicators, live)
        lightness = self._usual / max(level, UNLOADED * self._usual)
        expected, variances = self._fit.predict([lightness - 1], max(lightness, 1))
        for column in self._proportional:
            expected[column] = max(expected[column], 0.0) * level / 100

        (even,), (noise,) = at["even"], at["noise"]
        noise_share = indicators.get(names[noise], 0) / level
        is_stray = self._load_free * lightness > _MOSTLY_LOAD_FREE
        if is_stray or level < UNLOADED * self._usual or FLOWING * noise_share >= 1:
            return PastComparison(expected, undecided=UNKNOWN)
        saturation = max(indicators.get(names[even], 0) - expected[even], 0)
        bias = Deviation(names[even], THRESHOLD * saturation / INRUSH_PERCENT, 0.0, DC_BIAS)
        changes = {
            column: indicators[names[column]] * scale ** (1 if column in at["share"] else 2)
            - expected[column]
            for column in self._floors
            if names[column] in indicators
        }
        unbalance = abs(point.unbalance - self._unbalance) if isfinite(point.unbalance) else 0
        allowed = {
            DC_BIAS: _SATURATION * saturation,
            UNBALANCED_LOAD: _UNBALANCE * unbalance,
            FLOW_CHANGE: self._moved_by_flow(changes, lightness, point.lag) / (THRESHOLD - 1),
        }
        explanation = max(allowed, key=allowed.__getitem__)
        shared = hypot(_LOAD_FREE_DRIFT * lightness, 100 * noise_share)
        deviations, allowance = [bias], hypot(*allowed.values())
        for column, change in changes.items():
            scatter = hypot(sqrt(variances[column]), self._floors[column], shared)
            unexplained = change / hypot(scatter, allowance)
            deviations.append(Deviation(names[column], change / scatter, unexplained, explanation))
        if saturation > INRUSH_PERCENT:
            return PastComparison(expected, deviations, TRANSIENT)
        has_shape = len(live) >= min(2, len(at["1f"]))
        return PastComparison(expected, deviations, None if has_shape else UNKNOWN)

    def _moved_by_flow(self, changes: Mapping[int, float], lightness: float, lag: float) -> float:
        """Return how far, in %, another power factor or direction of flow can move the shape."""
        load_free = self._load_free * lightness
        turned = max((abs(changes.get(c, 0)) for c in self._at.get("quadrature", [])), default=0)
        degrees = abs(lag - self._lag) if isfinite(lag - self._lag) else _UNSENT_LAG
        return max(radians(degrees) * load_free, min(turned, _TURNING * load_free))

    def _level(self, indicators: Mapping[str, float], live: list[int]) -> tuple[float, float]:
        """Return the level of the learnt channels, and the factor that makes the shares its own.

        Shares are measured against whichever channels are valid. With one lost, the level is
        that which the others imply.
        """
        names, at = self._names, self._at
        size = hypot(*[indicators[names[column]] for column in live])
        if len(live) == len(at["1f"]):
            level = size / sqrt(len(live)) + TINY
        else:
            level = 100 * size / (hypot(*self._fit.coefficients[live, 0].tolist()) + TINY) + TINY
        shares = hypot(*[indicators.get(names[column], 0) for column in at["share"]])
        return level, 100 * size / level / (shares + TINY)


def _causes(deviations: Sequence[Deviation], _: float) -> list[str]:
    """Moved turns carry the load's current; shorted ones carry another, out of phase with it."""
    sizes = {describe(one.indicator): abs(one.unexplained) for one in deviations}
    turned = [size for about, size in sizes.items() if about.quantity == "quadrature"]
    # The last pair joins the two ends, and a short half way up turns neither of them.
    ends_turned = len(turned) > 2 and turned[-1] > 0.3 * max(turned)
    shorts = ["short_lower", "short_middle"] if ends_turned else ["short_middle", "short_lower"]
    if turned and max(turned) > 0.15 * max(sizes.values()):
        return shorts
    return ["axial_deformation", *shorts]


DEFINITION = KindDefinition(
    unit="mT",
    unit_factors={
        "t": 1e3,
        "tesla": 1e3,
        "mt": 1.0,
        "ut": 1e-3,
        "nt": 1e-6,
        "mg": 1e-4,
        "g": 0.1,
        "gs": 0.1,
        "gauss": 0.1,
    },
    evident_units=frozenset({"t", "tesla", "mt", "ut", "nt", "gs", "gauss"}),
    least_rate_hz=400.0,
    line_harmonics=(1, 3),
    peaks_per_cycle=1,
    model_features=phasor_features,
    measure=_measure,
    quantities={
        "level": QuantityDefinition("amplitude at line frequency, RMS over the channels"),
        "noise": QuantityDefinition("noise beside the line frequency"),
        "even": QuantityDefinition("second harmonic, a sign of a saturated core", "%"),
        "asymmetry": QuantityDefinition(
            "first channel less the last, as a share of their mean", "%"
        ),
        "thd": QuantityDefinition("total harmonic distortion", "%"),
        "share": QuantityDefinition("amplitude as a share of the level", "%", spread=3.0),
        "in_phase": QuantityDefinition(
            "in-phase product of the pair, as a share of the level squared", "%", spread=5.0
        ),
        "quadrature": QuantityDefinition(
            "quadrature product of the pair, as a share of the level squared", "%", spread=1.5
        ),
    },
    trended_orders=ORDERS,
    operating_point={"flux": "level", "distortion": "thd"},
    activity=_activity,
    model=_FluxModel,
    is_one_sensor=True,
    follows_load=True,
    faults=dict.fromkeys(
        ("short_middle", "short_lower", "axial_deformation"), FaultSign("its shape")
    ),
    causes=_causes,
)
