"""What the supply and the site can add to the lines of a healthy unit's hum.

Each allowance is a power for each tone. One that is as large as a tone's rise explains it, and
a rise of 1.6 times an allowance's amplitude, from nothing, reaches the threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, isnan, log10, sqrt

import numpy as np

from coilwatch.baseline.hum_layout import HumLayout
from coilwatch.baseline.model import THRESHOLD, Deviation
from coilwatch.baseline.regression import Floats
from coilwatch.features.measurement import TINY
from coilwatch.schema.conditions import DC_BIAS, HARMONIC_LOAD, HUM_CHANGE, SENSOR_MOVED

_LOUDEST_LOAD_DB = 20.0
"""Going from no load to rated load makes less than a tenfold hum."""

_VOLTAGE_EXPONENTS = (4.0, 10.0)
"""Of 2f and of the higher lines. Magnetostriction goes as flux squared, and faster at the knee."""
_UNSENT_VOLTAGE_DB = 20 * log10(1.05)
"""Two steps of an off-load tap, or the drop from no load to full load."""
_REACHES_THRESHOLD = 1.6
_WANDER = 1.3
"""The most that heat multiplies a line's amplitude by."""
_WANDER_SPAN_K = 35.0
"""The change of temperature that can do so."""
TWICE_DRIFT = 0.1
"""Of the 2f line: what is left of that at one temperature, as a probe is not in the frame."""
_STRONG_ORDERS = 12
"""The strongest line of a hum lies at or below this harmonic, and the rest fall away above it."""
_REMOUNTED = 0.5
"""Of the whole hum: what a line can gain where a sensor is put back beside its old place."""
_CLIPPING = 0.4
"""Of the whole hum: about the distortion of a square wave."""
_SATURATION = 100.0
"""In power. A saturating core's harmonics fall away more slowly than its ordinary ones."""
_RECTIFIER_ORDERS = (10, 12, 14)
"""Where a six-pulse load's 11th and 13th harmonics shake the windings."""
_LAST_RECTIFIER_ORDER = 26
_RESONANCE = 10.0
"""In amplitude: a mode with 5% of damping passes one line this much better than another."""
_RECTIFIER_REACH = 3.0
"""Of the 2f line at an accelerometer, which shows how hard the windings can shake it."""
_THIRD_HARMONIC = 0.25
"""Of the fundamental, in the current of single-phase electronic loads. It adds twice that to the
force at 4f, and leaves no other sign, so it is allowed for wherever distortion is not measured."""
_OCTAVE_GAIN = 4.0
"""Below its resonances, a structure's acceleration goes with the frequency squared."""
_SHOWN = 8


@dataclass(frozen=True)
class Pickup:
    """How a kind of sensor is coupled to its surroundings."""

    neighbour: float
    """The most that other plant adds to a line, as a share of the unit's whole hum."""
    hears_the_room: bool
    """Noise of any loudness may come from elsewhere."""


@dataclass(frozen=True, eq=False)
class HumChange:
    """Arrays hold a power for each tone."""

    layout: HumLayout
    power: Floats
    expected: Floats
    """The most that a known load explains."""
    floor: Floats
    """The allowance for noise."""
    tolerances: Floats
    """In dB."""
    rises: Floats
    """Above `expected`, in tolerances."""
    further_db: Floats
    """How far past `expected` heat may take each tone, by how far it has moved before."""
    follows_2f: Floats | None
    """With no load known: the most dB by which the load raises each tone, for one of 2f."""
    voltage_ratio: float
    """To that of the most similar observations. NaN unless it is measured."""
    warmer_k: float
    """Than then. NaN unless it is measured."""
    added_distortion: float
    """Of the load, in %. NaN unless it is measured."""
    pickup: Pickup
    has_moved: bool
    is_defective: bool
    """A channel is dead or clipped."""


def explain(change: HumChange, patterns: Sequence[Deviation]) -> list[Deviation]:
    """Return the worst rises and the patterns, each with what is left after every allowance."""
    wandered = change.expected * 10 ** (change.further_db / 10)
    change = replace(change, expected=change.expected * 10 ** (_unmeasured_db(change) / 10))
    at, rises = change.layout, change.rises
    added = np.maximum(change.power - change.expected, 0)
    hum = float(change.expected @ at.is_line) + TINY
    outline = np.minimum(_STRONG_ORDERS / at.orders, 1) ** 2
    allowances = {
        HUM_CHANGE: _unnamed(change, hum),
        DC_BIAS: _dc_bias(change, added, hum, outline),
        HARMONIC_LOAD: _harmonic_load(change, added, hum),
        SENSOR_MOVED: hum * outline * (_REMOUNTED / _REACHES_THRESHOLD) ** 2 * change.has_moved,
    }
    each = np.array(list(allowances.values()))
    neighbour = hum * outline * change.pickup.neighbour**2
    heated = replace(change, expected=np.maximum(change.expected, wandered))
    unexplained = _beyond_a_neighbour(heated, change.floor + each.sum(axis=0), neighbour)

    # A cause names a rise if it covers half its amplitude. One odd line alone is some other tone.
    low_odd = rises[at.is_odd & (at.orders < _STRONG_ORDERS)]
    each[0], each[1] = added / 4, each[1] * ((low_odd >= THRESHOLD / 2).sum() >= 2)
    names, largest = list(allowances), each.argmax(axis=0)
    # Where the load or the voltage has already taken a rise away, no other name is needed.
    left = 10 * np.log10((change.power + change.floor) / (change.expected + change.floor))
    largest[left < THRESHOLD / 2 * change.tolerances] = 0
    # Saturation is itself a pulse in each cycle, though one that is the same in all of them.
    patterns = [
        one._replace(unexplained=min(one.unexplained, one.total / 2), explanation=DC_BIAS)
        if low_odd.max() >= THRESHOLD and one.indicator.endswith("/rattle")
        else one
        for one in patterns
    ]
    worst = {*np.argsort(-rises)[:_SHOWN].tolist(), *np.argsort(-unexplained)[:_SHOWN].tolist()}
    return patterns + [
        Deviation(at.tone_names[n], float(rises[n]), float(unexplained[n]), names[largest[n]])
        for n in sorted(worst)
        if rises[n] > 0
    ]


def twice_at_its_load(
    change: HumChange, seen: float, scatter_db: float, is_same_supply: bool
) -> Deviation:
    """Hold the 2f line to what a known load explains, more closely than any line can be held.

    It lies below most resonances, and follows the current. The power factor and the balance move
    it too, so a rise is a fault only where those are measured and as they were.

    `seen` is its power at this load in the past. Where the windings cancel the core, that is more
    than in the most similar observations, if those are of a heavier load.
    """
    at, twice = change.layout, change.layout.twice
    voltage = (
        10 ** (_UNSENT_VOLTAGE_DB / 20) if isnan(change.voltage_ratio) else change.voltage_ratio
    )
    floor, hum = float(change.floor[twice]), float(change.expected @ at.is_line)
    expected = max(float(change.expected[twice]), seen)
    then = sqrt(expected * max(voltage, 1) ** (2 * _VOLTAGE_EXPONENTS[0]) + floor)
    heat = np.fmin(TWICE_DRIFT + (_WANDER - 1) * abs(change.warmer_k) / _WANDER_SPAN_K, _WANDER - 1)
    scatter = 10 ** (THRESHOLD * scatter_db / 20) - 1
    limit = hypot(heat * then, scatter * then, change.pickup.neighbour * sqrt(hum))
    gain = max(sqrt(change.power[twice] + floor) - then, 0)
    # A third harmonic in the current adds as much force at 2f as at 4f.
    at_4f = sqrt(np.maximum(change.power - change.expected, 0) @ (at.orders == 4))
    unexplained = max(gain - at_4f / _OCTAVE_GAIN * isnan(change.added_distortion), 0)
    low_odd = change.rises[at.is_odd & (at.orders < _STRONG_ORDERS)]
    is_fault = is_same_supply and low_odd.max() < THRESHOLD and not change.has_moved
    sizes = THRESHOLD * gain / limit, THRESHOLD * unexplained * is_fault / limit
    return Deviation(at.tone_names[twice], *sizes, HUM_CHANGE)


def _beyond_a_neighbour(change: HumChange, floor: Floats, neighbour: Floats) -> Floats:
    """Return each tone's rise, in tolerances, as far as no neighbour could account for it.

    `neighbour` is the most power that one could put into a tone, if it put none into any other.
    So the tones that have risen at least as far as a given one are taken together.
    """
    now, then = np.sqrt(change.power + floor), np.sqrt(change.expected + floor)
    rises = np.maximum(20 * np.log10(now / then) / change.tolerances, 0)
    order = np.argsort(-rises)
    gained = np.maximum(now - _WANDER * then, 0) ** 2 / neighbour
    sizes = np.minimum(rises[order], THRESHOLD * np.sqrt(gained[order].cumsum()))
    rises[order] = np.maximum.accumulate(sizes[::-1])[::-1]
    unexplained: Floats = rises * (gained > 0)
    return unexplained


def _unnamed(change: HumChange, hum: float) -> Floats:
    """Allow for a third harmonic in a load whose distortion is not measured, and for clipping."""
    at = change.layout
    reach = 2 * _THIRD_HARMONIC * _OCTAVE_GAIN * isnan(change.added_distortion)
    third = change.expected[at.twice] * reach**2
    most: Floats = third * (at.orders == 4) + hum * _CLIPPING**2 * change.is_defective
    return most / _REACHES_THRESHOLD**2


def _unmeasured_db(change: HumChange) -> Floats:
    """Return how much of each tone's rise the voltage explains, or a load that is not known.

    The voltage raises 2f a little, and the harmonics of the core's knee far more. Unless it is
    measured, it is known by a rise of most lines that leaves 2f within what a voltage can do.
    """
    at = change.layout
    gains = 10 * np.log10((change.power + change.floor) / (change.expected + change.floor))
    twice = max(float(gains[at.twice]), 0)
    exponents = np.where(at.orders == 2, _VOLTAGE_EXPONENTS[0], _VOLTAGE_EXPONENTS[1])
    if isnan(change.voltage_ratio):
        clear = gains[(change.expected > change.floor) & (at.orders > 2)]
        is_voltage = len(clear) >= 3 and twice <= 2 * _UNSENT_VOLTAGE_DB * _VOLTAGE_EXPONENTS[0]
        shown = float(np.median(clear)) / _VOLTAGE_EXPONENTS[1] if is_voltage else 0.0
        voltage_db = min(max(shown, 0), _UNSENT_VOLTAGE_DB)
    else:
        voltage_db = 20 * log10(max(change.voltage_ratio, 1))
    load = 0 if change.follows_2f is None else min(twice, _LOUDEST_LOAD_DB) * change.follows_2f
    explained: Floats = np.maximum(voltage_db * exponents, load)
    return explained


def _dc_bias(change: HumChange, added: Floats, hum: float, outline: Floats) -> Floats:
    """A core that saturates once a cycle adds odd harmonics, and as much to the even ones between.

    The bias is measured at the low odd harmonics alone, since a rattle makes high ones too. One
    that is louder than the hum, as in an inrush, is a shock that rings in any resonance.
    """
    at = change.layout
    is_low = at.is_odd & (at.orders < _STRONG_ORDERS)
    bias = float(np.maximum(added - change.floor, 0) @ is_low)
    most = _SATURATION * bias / hum * ((change.expected + change.floor) @ at.adjacent)
    odd = np.where(is_low, added, np.minimum(added, most)) * at.is_odd
    allowance: Floats = odd + odd @ at.adjacent + max(bias - hum, 0) * outline
    return allowance


def _harmonic_load(change: HumChange, added: Floats, hum: float) -> Floats:
    """The windings' force is the current squared, so its harmonic n shakes them at n - 1 and n + 1.

    Unless the distortion is measured, a rectifier is known by two of its three high lines, risen
    by far more than 2f has. A small microphone loses 2f, so there that line sets no bound.
    """
    at, rises = change.layout, change.rises
    reached = (at.orders <= _LAST_RECTIFIER_ORDER) & ~at.is_odd
    if isnan(change.added_distortion):
        has_risen = rises - 2 * max(rises[at.twice], 0) >= THRESHOLD / 2
        signs = has_risen & np.isin(at.orders, _RECTIFIER_ORDERS)
        most = float(added[signs].max()) * _RESONANCE**2 if signs.sum() >= 2 else 0.0
        if not change.pickup.hears_the_room:
            most = min(most, change.expected[at.twice] * _RECTIFIER_REACH**2)
        reached &= at.orders > 2
    else:
        most = hum * (_RESONANCE * change.added_distortion / 100) ** 2
    allowance: Floats = np.minimum(added, most) * reached
    return allowance
