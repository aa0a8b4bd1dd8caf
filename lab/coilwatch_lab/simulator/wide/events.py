"""Healthy events: changes of supply, load and surroundings that are no fault of the unit."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from zlib import crc32

import numpy as np

from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.state import check_choice
from coilwatch_lab.simulator.wide import held_out_events
from coilwatch_lab.simulator.wide.disturbances import Noise, Tones, log_uniform
from coilwatch_lab.simulator.wide.life import draw_harmonics
from coilwatch_lab.simulator.wide.operation import Operation
from coilwatch_lab.simulator.wide.unit import WideUnit


def _neighbour(usual: Operation, rng: np.random.Generator) -> Operation:
    return replace(usual, neighbour=True)


def _reverse_flow(usual: Operation, rng: np.random.Generator) -> Operation:
    """Solar inverters export near unity power factor, and lift the voltage."""
    lag, rise = np.pi + rng.uniform(-0.3, 0.3), rng.uniform(0.01, 0.04)
    return replace(usual, lag=lag, voltage=usual.voltage + rise)


def _unbalance(usual: Operation, rng: np.random.Generator) -> Operation:
    shares = usual.unbalance * (1 + rng.uniform(0.15, 0.4) * rng.permutation([1, 0, -1]))
    return replace(usual, unbalance=tuple((shares / shares.mean()).tolist()))


def _remount(usual: Operation, rng: np.random.Generator) -> Operation:
    return replace(usual, tilt_deg=rng.uniform(5, 20))


def _summer(usual: Operation, rng: np.random.Generator) -> Operation:
    warmer = min(rng.uniform(12, 25), max(45 - usual.ambient, 0))
    return replace(usual, ambient=usual.ambient + warmer, temperature=usual.temperature + warmer)


def _fans(usual: Operation, rng: np.random.Generator) -> Operation:
    shaft_hz, blades, size = rng.uniform(15, 48), rng.integers(4, 10), log_uniform(rng, 0.05, 0.5)
    hz = shaft_hz, blades * shaft_hz, 2 * blades * shaft_hz
    tones = Tones({Kind.VIBRATION: size, Kind.SOUND: size}, hz)
    sizes = {Kind.VIBRATION: size / 3, Kind.SOUND: 2 * size, Kind.ULTRASOUND: 4 * size}
    air = Noise(sizes, log_uniform(rng, 300, 2_000))
    return replace(usual, disturbances=(*usual.disturbances, tones, air))


def _harmonic_load(usual: Operation, rng: np.random.Generator) -> Operation:
    """A six-pulse drive takes up to all of the load."""
    share = rng.uniform(0.4, 1)
    harmonics = {5: 0.25 * share, 7: 0.11 * share, 11: 0.07 * share, 13: 0.04 * share}
    return replace(usual, current_harmonics=draw_harmonics(rng, harmonics))


def _dc_bias(usual: Operation, rng: np.random.Generator) -> Operation:
    return replace(usual, dc_bias=rng.uniform(0.03, 0.15))


_TUNING = {
    "neighbour": _neighbour,
    "reverse_flow": _reverse_flow,
    "unbalance": _unbalance,
    "remount": _remount,
    "summer": _summer,
    "fans": _fans,
    "harmonic_load": _harmonic_load,
    "dc_bias": _dc_bias,
}
_CHANGES: Mapping[str, Callable[[Operation, np.random.Generator], Operation]] = (
    _TUNING | held_out_events.CHANGES
)
TUNING_EVENTS = tuple(_TUNING)
"""Those that a detector or a model may be developed on."""
HELD_OUT_EVENTS = tuple(held_out_events.CHANGES)
EVENTS = tuple(_CHANGES)


def during(event: str, unit: WideUnit, usual: Operation) -> Operation:
    """Return `usual` as the event changes it. The event's size is fixed for each unit."""
    check_choice("event", event, EVENTS)
    return _CHANGES[event](usual, np.random.default_rng([unit.seed, crc32(event.encode())]))
