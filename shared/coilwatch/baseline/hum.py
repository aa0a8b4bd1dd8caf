"""What a healthy unit's hum looks like: like the most similar observations of its own past.

Each line is compared in decibels with the median of the nearest few samples, so a unit may have
several normal states. Its tolerance is learnt by predicting each sample from the others.

An *allowance* is a power that is added to both sides before they are compared. It hides a change
that is small beside it, and leaves a larger one as it is. Noise is always allowed for. What the
supply and the site can add is allowed for only in the unexplained deviation.
"""

from collections.abc import Mapping
from math import cos, hypot, isfinite, nan, radians

import numpy as np

from coilwatch.baseline.bursts import hum_pattern
from coilwatch.baseline.hum_allowances import (
    TWICE_DRIFT,
    HumChange,
    Pickup,
    explain,
    twice_at_its_load,
)
from coilwatch.baseline.hum_heat import HeatResponse
from coilwatch.baseline.hum_layout import hum_layout
from coilwatch.baseline.hum_load import NEAREST, LoadResponse, steepest_slopes
from coilwatch.baseline.hum_noise import stray_tones, worst_band
from coilwatch.baseline.model import (
    KNOWN_SHARE,
    LOAD_SIGNS,
    POINT_FIELDS,
    THRESHOLD,
    Activity,
    Deviation,
    OperatingPoint,
    Past,
    PastComparison,
)
from coilwatch.baseline.observation import SensorIndicators
from coilwatch.baseline.packed import PackedArrays
from coilwatch.baseline.regression import Floats, robust_scatter
from coilwatch.features.measurement import TINY
from coilwatch.kinds.definition import FaultSign
from coilwatch.schema.conditions import HUM_CHANGE, SENSOR_MOVED
from coilwatch.schema.verdicts import DE_ENERGISED, UNKNOWN

HUM_FAULTS = {
    "loose_winding": FaultSign("the change of its low harmonics", least_order=6),
    # Impacts on steel ring from about 2 kHz up.
    "loose_bolts": FaultSign("rattle", least_order=40),
}

_FLOOR_DB = 1.1
"""Least standard deviation of a line: 13%. Warm resin is softer, and moves the resonances."""
_BEYOND_SEEN = 0.3
"""Of a line's scatter over the whole past. What has moved in two weeks moves further in a year."""
_PRIOR_SAMPLES = 4
"""With this many, half of a line's scatter beyond that of most lines is taken for chance."""
_TELLING_LAG, _TELLING_UNBALANCE = 5.0, 8.0
"""In degrees and in %. Either moves the windings' force by a sixth."""
_LEAKAGE = 1e-6
"""Of the hum's power. Below it lie the sidelobes of strong lines, and a converter's distortion."""
_FALLS_SLOWER = 2.5
"""Two phasors add to at most twice the larger, but can cancel: a fall must be so much larger."""
_LOAD_WEIGHT = 4.0
"""In the distance between two samples, a decibel of winding force counts as in so many lines."""
_HUMMING_DB = 15.0
"""Noise puts one of 30 harmonics this far over the bins beside it in 1 window of 200."""
_SILENT = 0.01
"""Of the least power learnt. The core hums at any load, so less means no voltage."""
_TILT = cos(radians(5))
"""The offset of a MEMS accelerometer drifts by up to about 50 mg, which is 3°."""


def hum_activity(indicators: Mapping[str, float], sensor: SensorIndicators) -> Activity:
    is_humming = indicators.get(f"{sensor.prefix}prominence", _HUMMING_DB) >= _HUMMING_DB
    return Activity.RUNNING if is_humming else Activity.SILENT


class HumModel:
    def __init__(self, pickup: Pickup, past: Past) -> None:
        self._pickup, self._past = pickup, past
        self._at = at = hum_layout(past.names)
        rows, points = past.rows(), past.points()
        power, noise = at.tones(rows), at.noise(rows)
        hum = power @ at.is_line
        self._quietest = float(np.quantile(hum, 0.1))
        self._loudest = float(np.quantile(rows[:, at.level], 0.9))
        self._is_humming = bool(np.median((power / (noise + TINY)).max(axis=1)) >= 10)
        self._patterns = [
            hum_pattern(past.names[column], rows[:, column]) for column in at.patterns
        ]
        self._gravity: list[float] = np.median(rows[:, at.gravity], axis=0).tolist()

        floor = np.median(noise, axis=0) * at.noise_margins + _LEAKAGE * np.median(hum) + TINY
        levels = _decibels(power + floor)
        shapes = levels[:, at.telling].astype(np.float16)
        tolerances = _tolerances(levels, shapes.astype(float))
        self._drives = {
            sign: LoadResponse(points[:, sign], levels, at.twice)
            for sign in LOAD_SIGNS
            if np.mean(points[:, sign] > 0) >= KNOWN_SHARE
        }
        follows_2f = steepest_slopes(levels[:, at.twice], levels)
        follows_2f[at.twice] = 1
        temperatures = points[:, OperatingPoint._fields.index("temperature")]
        is_clear = np.median(power, axis=0) > floor
        self._heat = HeatResponse(temperatures, levels, tolerances, is_clear, at.twice)
        if past.commissioned:
            _, _, tolerances, follows_2f = HumModel(pickup, past.commissioned)._arrays.unpack()
        self._arrays: PackedArrays = PackedArrays(
            floor, shapes.astype(np.float32), tolerances, follows_2f
        )

    def compare(self, indicators: Mapping[str, float], point: OperatingPoint) -> PastComparison:
        at, (learnt_floor, shapes, tolerances, follows_2f) = self._at, self._arrays.unpack()
        values, missing = at.read(indicators)
        power = at.tones(values)
        sign = next((sign for sign in self._drives if isfinite(point[sign])), None)
        like = self._most_alike(power + learnt_floor, shapes, point, sign)
        then, expected = OperatingPoint(*like[:POINT_FIELDS].tolist()), like[POINT_FIELDS:]
        usual = at.tones(expected)
        if sign is not None:
            usual, most = self._drives[sign].moved(usual, then[sign], point[sign], at.twice)
            expected[at.tone_columns] = np.sqrt(usual)
        else:
            most = usual
        if missing is not None:
            # Lines that a lower sample rate has lost count as unchanged.
            power = np.where(missing[at.tone_columns], usual, power)
        defects = indicators.get(f"{at.prefix}defects", 0)
        is_intact = abs(defects - sum(expected[column] for column in at.defects)) < 0.5
        if is_intact and self._is_silent(power, indicators):
            return PastComparison(expected.tolist(), undecided=DE_ENERGISED)

        noise, usual_noise = at.noise(values), at.noise(expected)
        floor = np.maximum(np.maximum(noise, usual_noise) * at.noise_margins, learnt_floor)
        most = self._heat.moved(most, point.temperature) + np.maximum(noise - usual_noise, 0)
        gains = (power + floor) / (most + floor)
        rises = _decibels(gains) / tolerances
        worst = int(rises.argmax())
        if rises[worst] >= THRESHOLD / 2 and (strays := stray_tones(at, values, expected, rises)):
            power[strays], rises[strays] = usual[strays], 0
            worst = int(rises.argmax())
        # At another sample rate, the patterns are those of another band.
        is_same_band = missing is None and at.next_line not in indicators
        patterns = [one.deviation(indicators) for one in self._patterns if is_same_band]
        band, louder_db = worst_band(at, values, expected, self._loudest)
        size = louder_db / _FLOOR_DB
        deviations = [Deviation(band, size, size * (not self._pickup.hears_the_room), HUM_CHANGE)]
        has_moved = is_intact and bool(at.gravity) and self._has_turned(values)
        is_2f_high = sign is not None and gains[at.twice] > (1 + 2 * TWICE_DRIFT) ** 2
        if rises[worst] >= THRESHOLD / 2 or is_2f_high:
            shifts = _supply_shifts(point, then)
            # At another lag or balance, the size of the load no longer tells the windings' force.
            is_load_known = sign is not None and not any(shift >= 1 for shift in shifts)
            change = HumChange(
                layout=at,
                power=power,
                expected=most,
                floor=floor,
                tolerances=tolerances,
                rises=rises,
                further_db=self._heat.further_db,
                follows_2f=None if is_load_known else follows_2f,
                voltage_ratio=point.voltage / (then.voltage or nan),
                warmer_k=point.temperature - then.temperature,
                added_distortion=point.distortion - then.distortion,
                pickup=self._pickup,
                has_moved=has_moved,
                is_defective=not is_intact,
            )
            deviations += explain(change, patterns)
            if sign is not None and is_load_known and is_intact:
                drive, is_same = self._drives[sign], isfinite(sum(shifts))
                seen = drive.twice_near(point[sign])
                deviations.append(twice_at_its_load(change, seen, drive.scatter_db, is_same))
        else:
            # So far below the threshold, the allowances are not worth their time.
            size = max(float(rises[worst]), 0)
            deviations += [*patterns, Deviation(at.tone_names[worst], size, size / 2, HUM_CHANGE)]
        if is_intact:
            deviations.append(self._worst_fall(power, usual, floor, tolerances))
        is_drowned = self._is_humming and np.count_nonzero(usual < noise) == len(noise)
        return PastComparison(
            expected.tolist(),
            deviations,
            UNKNOWN if is_drowned else None,
            (SENSOR_MOVED,) if has_moved else (),
        )

    def _most_alike(
        self, power: Floats, shapes: Floats, point: OperatingPoint, sign: int | None
    ) -> Floats:
        """Return the median operating point and indicators of the nearest samples."""
        shape = _decibels(power[self._at.telling]).astype(np.float32)
        distances = np.abs(shapes - shape).sum(axis=1)
        if sign is not None:
            distances += _LOAD_WEIGHT * self._drives[sign].distances(point[sign])
        nearest = self._past.samples.table(distances.argsort()[:NEAREST])
        nearest.sort(axis=0)
        like: Floats = nearest[len(nearest) // 2]
        return like

    def _is_silent(self, power: Floats, indicators: Mapping[str, float]) -> bool:
        share = float(power @ self._at.is_line) / self._quietest
        is_noise = indicators.get(f"{self._at.prefix}prominence", _HUMMING_DB) < _HUMMING_DB
        return self._is_humming and (share < _SILENT or (is_noise and share < _SILENT**0.5))

    def _has_turned(self, values: Floats) -> bool:
        """A sensor that passes gravity reads a steady vector, whose direction is its mounting's."""
        now, then = values[self._at.gravity].tolist(), self._gravity
        sizes = hypot(*now), hypot(*then)
        is_gravity = sizes[1] > 0.1 * self._loudest and abs(sizes[0] - sizes[1]) < 0.1 * sizes[1]
        along = sum(a * b for a, b in zip(now, then, strict=True))
        return is_gravity and along < _TILT * sizes[0] * sizes[1]

    def _worst_fall(
        self, power: Floats, usual: Floats, floor: Floats, tolerances: Floats
    ) -> Deviation:
        """No fault only quietens a line, but less load, a neighbour or a loose sensor can."""
        least = floor + 1e-3 * float(usual @ self._at.is_line)
        falls = _decibels((power + least) / (usual + least)) / (_FALLS_SLOWER * tolerances)
        falls[self._at.twice] = 0
        worst = int(falls.argmin())
        return Deviation(self._at.tone_names[worst], float(falls[worst]), 0.0, HUM_CHANGE)


def _supply_shifts(now: OperatingPoint, then: OperatingPoint) -> tuple[float, float]:
    """Return the changes of lag and unbalance, which tell from 1 on. NaN if not measured."""
    lag, unbalance = abs(now.lag - then.lag), abs(now.unbalance - then.unbalance)
    return lag / _TELLING_LAG, unbalance / _TELLING_UNBALANCE


def _tolerances(levels: Floats, shapes: Floats) -> Floats:
    """Return each line's standard deviation in dB, from predicting each sample by the others."""
    count = len(levels)
    distances = np.abs(shapes[:, None] - shapes).sum(axis=2)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1)[:, : max(min(NEAREST, count - 1), 1)]
    local = robust_scatter(levels - np.median(levels[nearest], axis=1))
    whole = robust_scatter(levels - np.median(levels, axis=0))
    scatter = np.minimum(np.hypot(local, _BEYOND_SEEN * whole), np.maximum(whole, local / 1.5))
    doubted = (
        np.maximum(scatter - np.median(scatter), 0) * _PRIOR_SAMPLES / (_PRIOR_SAMPLES + count)
    )
    tolerances: Floats = np.hypot(_FLOOR_DB, scatter - doubted)
    return tolerances


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power)
