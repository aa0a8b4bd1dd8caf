"""Real logs of load, voltage and temperature, as the life of a simulated unit."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from coilwatch_lab.simulator.field import Floats
from coilwatch_lab.simulator.wide.life import HOUR_S
from coilwatch_lab.simulator.wide.operation import Operation
from coilwatch_lab.simulator.wide.unit import WideUnit

PROFILES = ("T01", "T06", "distribution")
_TURBINE_A, _TURBINE_V = 1_673.0, 400.0
_DISTRIBUTION_A, _DISTRIBUTION_V = 220.0, 242.0
"""The log states no rating. These are about its highest mean current, and its median voltage."""
_WARM_ROWS = 12
"""The rows, of about 15 minutes each, whose losses the windings still hold."""


@dataclass(frozen=True, eq=False)
class Profile:
    times_s: Floats
    loads: Floats
    """(3 phases, rows), per unit."""
    voltage: Floats
    ambient: Floats
    winding: Floats | None
    """None if it was not logged; the simulator's own thermal model then gives it."""
    exports: bool

    def hourly_s(self) -> Floats:
        """Return the time of the first row of each hour that has one."""
        return self.times_s[np.unique(self.times_s // HOUR_S, return_index=True)[1]]

    def at(self, unit: WideUnit, time_s: float) -> Operation:
        """Return the unit's own operation, with what was logged in place of what was simulated."""
        after = int(np.searchsorted(self.times_s, time_s))
        near = slice(max(after - _WARM_ROWS, 0), after + 1)

        def now(values: Floats) -> float:
            return float(np.interp(time_s, self.times_s[near], values[near]))

        own, loads = unit.duty.at(time_s), np.array([now(phase) for phase in self.loads]) + 1e-6
        ambient = now(self.ambient)
        if self.winding is None:
            winding = unit.duty.winding_c(ambient, float(np.mean(self.loads[:, near] ** 2)))
        else:
            winding = now(self.winding)
        return replace(
            own,
            load=float(loads.mean()),
            unbalance=tuple((loads / loads.mean()).tolist()),
            voltage=now(self.voltage),
            lag=own.lag + np.pi * self.exports,
            ambient=ambient,
            temperature=winding,
        )


@cache
def read_profile(data: Path, name: str) -> Profile:
    if name != "distribution":
        log = _columns(data / "transformer-temperature" / f"{name}.csv")
        loads = np.stack([log[f"i{phase}_a"] for phase in "123"]) / _TURBINE_A
        voltage = np.mean([log[f"v{phase}_v"] for phase in "123"], axis=0) / _TURBINE_V
        return Profile(log["time"], loads, voltage, log["ambient_c"], log["winding1_c"], True)
    log, heat = (
        _columns(data / "distribution-log" / f) for f in ("CurrentVoltage.csv", "Overview.csv")
    )
    loads = np.stack([log[f"IL{phase}"] for phase in "123"]) / _DISTRIBUTION_A
    voltages = np.stack([log[f"VL{phase}"] for phase in "123"]) / _DISTRIBUTION_V
    # The simulator has no outage and no lost phase, so those rows are gaps.
    on, valid = voltages.min(axis=0) > 0.8, heat["ATI"] > 0
    times_s = log["time"][on]
    ambient = np.interp(times_s, heat["time"][valid], heat["ATI"][valid])
    return Profile(times_s, loads[:, on], voltages.mean(axis=0)[on], ambient, None, False)


def _columns(path: Path) -> dict[str, Floats]:
    """Return the columns by name, the first as `time` in seconds. Repeated times are dropped."""
    header, *rows = np.loadtxt(path, str, delimiter=",")
    cells = np.array(rows).T
    times_s, first = np.unique(cells[0].astype("datetime64[s]").astype(float), return_index=True)
    return {"time": times_s} | dict(zip(header[1:], cells[1:, first].astype(float), strict=True))
