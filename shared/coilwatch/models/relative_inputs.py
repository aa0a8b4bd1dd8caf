"""What a relative model is shown: how each source differs from the unit's healthy reference.

Nothing here depends on a sensor's gain, rate or number of axes. Each function returns a series
(windows, channels, points) for the network, and (windows, indicators).
"""

import numpy as np

from coilwatch.features import phase_pattern
from coilwatch.features.model_features import Floats
from coilwatch.schema import reference_tables as tables
from coilwatch.schema.reference_tables import Row
from coilwatch.signals.recipe import CYCLES

_LOW_ORDERS = 14
_WORST = 4
_POSITIONS = np.log(np.arange(1, tables.ORDERS + 1, dtype=np.float32) / 8) / 2
_PHASE_POINTS = 64
_FLUX_POINTS = 16
_HEALTHY_PATTERN_DB = 1.0
"""No more of a reference's pattern is taken for healthy, or an arc that was there while the
baseline learnt would never be named."""


def hum_inputs(table: Floats, is_airborne: Floats) -> tuple[Floats, Floats]:
    """The series runs along the harmonics. Its first channel is each one's rise."""
    known = np.isfinite(table[:, Row.NOW] + table[:, Row.MIDDLE])
    table = np.clip(np.nan_to_num(table), -80, 80) * known[:, None]
    now, like, low, middle, high = table.transpose(1, 0, 2)
    power = 10 ** (table[:, :, : tables.PATTERNS.start] / 10)
    noise, usual_noise = (power[:, row, tables.NOISE] for row in (Row.NOW, Row.MIDDLE))
    # The tables allow for the usual noise. Fans or rain hide more than that.
    extra = np.maximum(noise - usual_noise, 0) @ tables.NOISE_FLOORS
    tones = power[:, :, tables.TONES]
    levels = np.log10(tones + extra[:, None])
    rise, beyond, below = (levels[:, 0] - levels[:, r] for r in (Row.LIKE, Row.HIGH, Row.LOW))
    gained = np.sqrt(tones[:, Row.NOW] + extra) - np.sqrt(tones[:, Row.LIKE] + extra)
    added = np.arcsinh(10 * gained) / 2
    usual_floor = usual_noise @ tables.NOISE_FLOORS + 1e-9
    louder = np.log10(1 + extra / usual_floor)
    spread = (high - low)[:, tables.TONES] / 10
    sign = known[:, tables.LOADS].argmax(axis=1)[:, None, None]
    load = np.take_along_axis(table[..., tables.LOADS], sign, axis=2)[..., 0] / 10
    has_load = known[:, tables.LOADS].any(axis=1, keepdims=True)
    # The windings' force goes with the current squared, so no line follows the load more steeply.
    slopes = np.clip(spread / (load[:, Row.HIGH] - load[:, Row.LOW] + 0.02)[:, None], 0, 2)
    by_load = slopes * (load[:, Row.NOW] - load[:, Row.MIDDLE])[:, None]
    unexplained = has_load * (levels[:, Row.NOW] - levels[:, Row.MIDDLE] - by_load)
    channels = rise, beyond, below, added, louder, spread, like[:, tables.TONES] / 30, unexplained
    series = np.stack([*channels, known[:, tables.TONES]], axis=1, dtype=np.float32)
    series = np.clip(series, -4, 4)
    series, buzz = series[..., tables.LINES], series[:, :2, tables.BUZZ]
    series[:, -1] *= 1.5 + _POSITIONS

    odd, even = series[..., ::2], series[..., 1::2]
    worst = [np.sort(part[:, [0, 1, 3]])[..., -_WORST:] for part in (odd, even, even[..., 7:])]
    pattern, chance = now[:, tables.PATTERNS], now[:, tables.CHANCES]
    usual, most = middle[:, tables.PATTERNS], high[:, tables.PATTERNS]
    patterns = pattern, chance, usual, pattern - usual, pattern - most - chance
    return series, _joined(
        series[:, 0, :_LOW_ORDERS],
        even[:, [1, 3, 5, 6, 7], : _LOW_ORDERS // 2],
        *worst,
        np.sort(even[:, 2])[:, :2],
        even[:, :2].sum(axis=2)
        / known[:, 1 : tables.ORDERS : 2].sum(axis=1, keepdims=True).clip(1),
        buzz,
        np.clip((now - middle)[:, tables.NOISE][:, ::2] / 10, -3, 3),
        middle[:, tables.NOISE][:, [2, 7]] / 30,
        np.arcsinh(5 * np.stack(patterns, axis=1)),
        np.clip((pattern - usual) / (chance + 0.05), -2, 8),
        load[:, :1] - load[:, Row.LOW :],
        has_load,
        known[:, tables.TONES].mean(axis=1),
        is_airborne,
    )


def flux_inputs(table: Floats) -> tuple[Floats, Floats]:
    """The series runs along the field's shares and products. Its first channel is their change."""
    table = np.nan_to_num(table)
    shape = table[..., tables.SHAPE].copy()
    # Take the middle sensor to face as the top one does, and the bottom one the other way.
    facing = np.where(shape[:, Row.MIDDLE, 3:6:2] < 0, -1, 1) * [1, -1]
    pairs = np.stack([facing[:, 0], facing.prod(axis=1), facing[:, 1]], axis=1)
    shape[..., 3:] *= np.tile(pairs, 2)[:, None]
    now, like, low, middle, high = shape.transpose(1, 0, 2)
    changes = np.stack([now - like, now - middle, np.abs(high - low)], axis=1)
    series = np.zeros((len(table), 3, _FLUX_POINTS), np.float32)
    series[..., tables.SHAPE] = changes = np.arcsinh(changes / 2) / 2
    level, noise, even = table[..., tables.SHAPE.stop :].transpose(2, 0, 1)
    return series, _joined(
        changes,
        *_added_field(now, like),
        middle[:, 1] / 100,
        np.arcsinh(middle[:, 6:] / 5),
        (level[:, :1] - level[:, Row.LOW :]) / 10,
        (noise - level)[:, Row.NOW] / 20,
        np.arcsinh(even[:, Row.NOW] - even[:, Row.MIDDLE]),
    )


def _added_field(now: Floats, like: Floats) -> tuple[Floats, ...]:
    """Return the size and the direction of the field that the healthy shape does not account for.

    The direction tells where the fault is, at any load and severity.
    """
    shapes = np.stack([now, like]).astype(float) / 100
    top, products = np.maximum(shapes[..., 0], 0.01), shapes[..., 3:6] + 1j * shapes[..., 6:]
    field, healthy = np.stack([top, products[..., 0].conj() / top, products[..., 2] / top], axis=2)
    along = (field * healthy.conj()).sum(axis=1, keepdims=True)
    along /= (np.abs(healthy) ** 2).sum(axis=1, keepdims=True)
    added = (field - along * healthy) * np.exp(-1j * np.angle(along))
    size = np.linalg.norm(added, axis=1, keepdims=True) + 0.005
    return np.log(size), (added / size).real, (added / size).imag


def ultrasound_inputs(envelopes: Floats, table: Floats) -> tuple[Floats, Floats]:
    """The series is the phase-resolved pattern: at each phase, the cycles' heights, tallest first.

    `envelopes` is (windows, POINTS). A window with no reference has a table of NaN.
    """
    pattern, chance = line_pattern(envelopes)
    cycles = np.abs(envelopes).reshape(len(envelopes), CYCLES, _PHASE_POINTS, -1)
    cycles = np.einsum("wcpn->wcp", cycles)
    ranked = np.sort(cycles.reshape(len(cycles), -1))
    middle = ranked[:, ranked.shape[1] // 2, None] + 1e-30
    heights = np.log(np.clip(cycles / middle[..., None], 0.3, 100))
    profile = np.fft.rfft(heights.mean(axis=1), norm="forward")[:, 1:7]
    # Start at the crest of the pattern at 2f, so that no network has to learn the phase.
    start = np.rint(-np.angle(profile[:, 1:2]) / (4 * np.pi) * _PHASE_POINTS).astype(int)
    phases = (start + np.arange(_PHASE_POINTS) - _PHASE_POINTS // 4) % _PHASE_POINTS
    series = np.take_along_axis(np.sort(heights, axis=1)[:, ::-1], phases[:, None], axis=2)

    known = np.isfinite(table[:, Row.MIDDLE, 1])
    level, learnt = np.nan_to_num(table).transpose(2, 0, 1)
    learnt = np.minimum(learnt[:, Row.MIDDLE :], _HEALTHY_PATTERN_DB)
    patterns = pattern, chance, pattern - 2 * chance, *learnt.T, pattern - learnt[:, 1] - chance
    return series.astype(np.float32), _joined(
        np.arcsinh(5 * np.stack(patterns, axis=1)),
        np.clip(pattern / (chance + 0.05), 0, 12),
        np.log(np.clip(ranked[:, [-128, -48, -16, -4]] / middle, 1, 100)),
        np.sqrt(np.abs(profile)),
        np.clip(level[:, Row.NOW] - level[:, Row.MIDDLE], -5, 20) / 10,
        known,
    )


def line_pattern(envelopes: Floats) -> tuple[Floats, Floats]:
    """Return how strongly each envelope's bursts keep to the line, and the chance level of that."""
    coarse = phase_pattern.coarse(np.abs(envelopes[:, None]))
    found = phase_pattern.pattern(coarse, phase_pattern.middle(coarse), np.ones(len(coarse)))
    return found[0][:, 0].astype(np.float32), found[1][:, 0].astype(np.float32)


def _joined(*parts: np.ndarray) -> Floats:
    return np.concatenate([part.reshape(len(part), -1) for part in parts], 1, dtype=np.float32)
