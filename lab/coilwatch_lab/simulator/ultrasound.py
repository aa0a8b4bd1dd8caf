"""Airborne ultrasound in front of the winding, in Pa: ringing bursts over background noise."""

import numpy as np
from scipy import fft

from coilwatch.kinds.ultrasound import BAND_HZ
from coilwatch.signals.sources import Kind, Samples
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.impacts import Impacts
from coilwatch_lab.simulator.layout import RATE_HZ
from coilwatch_lab.simulator.supply import Supply, begun, sample_count
from coilwatch_lab.simulator.unit import Unit

_RATE_HZ = RATE_HZ[Kind.ULTRASOUND]
_HOLD = 8
"""The power is computed once for this many samples; an echo lasts about ten times as long."""
_ECHO_LENGTHS = 10
_MICROPHONE_Q = 4.0
_CORE_HISS_PA = 0.001
_FAN_HISS_PA = 0.003


def sense_ultrasound(
    unit: Unit, supply: Supply, impacts: Impacts, rng: np.random.Generator
) -> Samples:
    """A burst arrives by many paths at once, so it is band noise under a decaying envelope."""
    times = supply.times(_RATE_HZ / _HOLD)
    power = _background(unit, supply, times, rng) + _echoes(unit, impacts, times.size)
    envelope = (unit.sensors.microphone_gain * np.sqrt(power)).astype(np.float32)
    length = sample_count(supply.seconds, _RATE_HZ)
    return (_band_noise(unit, length, rng) * np.repeat(envelope, _HOLD)[:length])[None]


def _background(unit: Unit, supply: Supply, times: Floats, rng: np.random.Generator) -> Floats:
    state = supply.state
    # A healthy core hisses while its flux changes, so some ultrasound always follows the phase.
    swing = state.voltage * np.sin((2 * np.pi * (supply.turns(times) % 1)).astype(np.float32))
    power: Floats = (_CORE_HISS_PA * swing) ** 2 * supply.energised(times)
    power += (unit.site.air_noise * rng.lognormal(0, 0.1)) ** 2
    if state.event == "fans":
        power += _FAN_HISS_PA**2 * begun(state, times)
    return power


def _echoes(unit: Unit, impacts: Impacts, length: int) -> Floats:
    """Return the power of all the bursts. They are not coherent, so their powers add."""
    rate_hz = _RATE_HZ / _HOLD
    decay = unit.sensors.echo_s * rate_hz
    steps = np.arange(int(_ECHO_LENGTHS * decay))
    places = np.rint(impacts.times * rate_hz)[:, None] + steps
    powers = np.outer(impacts.pressures**2, np.exp(-steps / decay))
    inside = (places >= 0) & (places < length)
    return np.bincount(places[inside].astype(np.intp), powers[inside], length).astype(float)


def _band_noise(unit: Unit, length: int, rng: np.random.Generator) -> Samples:
    """Return noise with an RMS of 1, coloured by the microphone's resonance."""
    padded = fft.next_fast_len(length, real=True)
    low, high = (int(hz * padded / _RATE_HZ) for hz in BAND_HZ)
    ratio = np.arange(low, high, dtype=np.float32) * (
        _RATE_HZ / padded / unit.sensors.microphone_hz
    )
    power = 1 / (1 + (_MICROPHONE_Q * (ratio - 1 / ratio)) ** 2)
    spectrum = np.zeros(padded // 2 + 1, np.complex64)
    white = rng.standard_normal(2 * (high - low), np.float32).view(np.complex64)
    spectrum[low:high] = white * np.sqrt(power / (4 * power.sum()))
    noise: Samples = fft.irfft(spectrum, padded, norm="forward")
    return noise[:length]
