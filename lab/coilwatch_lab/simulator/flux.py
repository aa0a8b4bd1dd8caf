"""The radial leakage flux at the top, middle and bottom of the watched winding, in mT."""

import numpy as np

from coilwatch.signals.sources import Kind
from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.layout import RATE_HZ
from coilwatch_lab.simulator.supply import NEXT_PHASE, Cycle, Phasors, Supply, harmonics_of
from coilwatch_lab.simulator.unit import Unit
from coilwatch_lab.simulator.windings import (
    FAULT_TURNS,
    HV_TURNS,
    fault_pickup,
    hv_pickup,
    lv_pickup,
)


def sense_flux(unit: Unit, supply: Supply, rng: np.random.Generator) -> Floats:
    state, sensors, rate_hz = supply.state, unit.sensors, RATE_HZ[Kind.FLUX]
    hv = hv_pickup(unit.windings, state.severity_of("axial_deformation"))
    leakage = hv - lv_pickup(unit.windings)
    fault = np.zeros(3)
    if state.label in unit.fault_sites:
        # The supply makes up the ampere-turns that the faulty turns oppose.
        site = unit.fault_sites[state.label]
        fault = hv * FAULT_TURNS / HV_TURNS - fault_pickup(unit.windings, site)

    def respond(cycle: Cycle) -> Phasors:
        currents = harmonics_of(np.stack([cycle.load, cycle.magnetising, cycle.fault]))
        own = np.stack([leakage, hv, fault], axis=1) @ currents
        phasors: Phasors = own + np.outer(sensors.flux_crosstalk, currents[0] * NEXT_PHASE)
        return phasors

    field = supply.play(respond, rate_hz)
    field += unit.site.stray_hum * np.sin(2 * np.pi * supply.turns(supply.times(rate_hz)))
    return sensors.flux_gains[:, None] * field + rng.normal(0, sensors.flux_noise, field.shape)
