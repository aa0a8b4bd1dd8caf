"""Trials on both simulators: 20 days to learn from, and then single days, healthy and faulty."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.baseline.rig_life import YEAR_H, fleet_unit, healthy_life
from benchmarks.baseline.trials import SensorBurst, UnitTrial
from coilwatch.signals.readings import Reading
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import LABELS, RUNNING_EVENTS, State
from coilwatch_lab.simulator.unit import Unit
from coilwatch_lab.simulator.wide.events import during
from coilwatch_lab.simulator.wide.faults import FAULTS, Fault
from coilwatch_lab.simulator.wide.life import DAY_S, HOUR_S
from coilwatch_lab.simulator.wide.operation import START_S
from coilwatch_lab.simulator.wide.recorder import observe
from coilwatch_lab.simulator.wide.unit import WideUnit, make_wide_unit

USUAL, EVENT, FAULT = "usual", "event", "fault"
"""A case's name is one of these, a space, and its detail."""
STRENGTHS = (0.3, 1.0)
BURST_S = 0.2

_PAST_S = np.linspace(0, 20 * DAY_S, 250).round()
"""A little more than default commissioning takes, since the rig's life has outages."""
_DAY_S = np.arange(0, DAY_S, 3 * HOUR_S)
_USUAL_DAYS = 8
_RIG_RATED_A = 72.0
_RIG_FAULTS = tuple(label for label in LABELS[1:] if label != "overload")
"""An overload is a matter of the rating, which the limits judge."""


def fitted_unit(seed: int, family: str) -> WideUnit:
    """Return the unit, with ultrasound on one in five, flux on another and current on a third."""
    sensors = replace(
        make_wide_unit(seed, family).sensors,
        ultrasound=seed % 5 == 0,
        flux=seed % 5 == 1,
        current=seed % 5 == 2,
    )
    return make_wide_unit(seed, family, sensors)


def with_errors(true: Reading, rng: np.random.Generator) -> Reading:
    """Return the reading as instruments give it: 1.5% off in load, 0.3% in voltage, and 1.5 K."""
    load, voltage, degrees = rng.normal([1, 1, 0], [0.015, 0.003, 1.5]).tolist()
    return replace(
        true,
        load_pu=load * (true.load_pu or 0),
        voltage_pu=voltage * (true.voltage_pu or 0),
        currents_a={phase: load * amperes for phase, amperes in true.currents_a.items()},
        temperatures_c={place: c + degrees for place, c in true.temperatures_c.items()},
    )


def wide_trial(seed: int, family: str, events: Sequence[str]) -> UnitTrial:
    unit, rng = fitted_unit(seed, family), np.random.default_rng([seed, 1])
    start_s = START_S + int(rng.integers(365)) * DAY_S

    def burst(offset_s: float, event: str | None, fault: tuple[str, float] | None) -> SensorBurst:
        usual = unit.duty.at(start_s + offset_s)
        operation = during(event, unit, usual) if event else usual
        seen = observe(unit, operation, Fault(*fault, seed) if fault else None, BURST_S)
        return SensorBurst(seen.recording, with_errors(seen.reading, rng))

    return _trial(burst, rng, events, FAULTS, unit.sensors.ultrasound)


def rig_trial(seed: int) -> UnitTrial:
    """The rig's life has rain, fans, outages and the like of its own, on any day."""
    unit, life = fleet_unit(seed), healthy_life(seed, YEAR_H)
    rng = np.random.default_rng([seed, 3])

    def burst(offset_s: float, event: str | None, fault: tuple[str, float] | None) -> SensorBurst:
        state, time_s = life[int(offset_s // HOUR_S)], START_S + int(offset_s)
        if event:
            state = replace(state, event=event, event_age_s=600.0)
        if fault:
            state = replace(state, label=fault[0], severity=fault[1])
        reading = with_errors(rig_reading(unit, state, time_s), rng)
        return SensorBurst(record(unit, state, BURST_S, time_s), reading)

    return _trial(burst, rng, RUNNING_EVENTS, _RIG_FAULTS, unit.layout.ultrasound)


def rig_reading(unit: Unit, state: State, time_s: int) -> Reading:
    """Return what a meter would give. The rig's phases are balanced."""
    is_on = state.event != "switching_off"
    load, voltage = is_on * state.carried_load, is_on * state.voltage
    return Reading(
        unit.name,
        time_s * 10**9,
        load,
        voltage,
        {"winding": state.temperature},
        currents_a=dict.fromkeys("ABC", _RIG_RATED_A * load),
        power_factor=float(np.cos(unit.site.lag)),
    )


def _trial(
    burst: Callable[[float, str | None, tuple[str, float] | None], SensorBurst],
    rng: np.random.Generator,
    events: Sequence[str],
    faults: Sequence[str],
    has_ultrasound: bool,
) -> UnitTrial:
    """Events come in the two weeks after commissioning, so that the season does not blur them.

    Usual days and faults come at any time of the year. An arc is tried only with ultrasound.
    """

    def day(
        last: int, event: str | None = None, fault: tuple[str, float] | None = None
    ) -> list[SensorBurst]:
        midnight_s = int(rng.integers(21, last)) * DAY_S
        return [burst(midnight_s + offset_s, event, fault) for offset_s in _DAY_S.tolist()]

    past = [burst(offset_s, None, None) for offset_s in _PAST_S.tolist()]
    cases = {f"{USUAL} {number}": day(365) for number in range(_USUAL_DAYS)}
    cases |= {
        f"{FAULT} {label} {strength}": day(365, fault=(label, strength))
        for label in faults
        for strength in STRENGTHS
        if label != "arc" or has_ultrasound
    }
    cases |= {f"{EVENT} {event}": day(35, event) for event in events}
    return UnitTrial(past, cases)
