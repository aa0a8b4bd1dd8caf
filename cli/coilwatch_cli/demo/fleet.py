"""The demo's five transformers: their nameplates, their faults and the data that they send."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import pi, sin

import numpy as np

from coilwatch.baseline.commissioning import DAY_S, Commissioning
from coilwatch.schema.alarms import Nameplate
from coilwatch.signals.captures import Block
from coilwatch.signals.readings import Reading
from coilwatch.signals.recipe import shortest_capture_s
from coilwatch.signals.sources import Kind
from coilwatch_alerting.rules.policy import Fleet, Policy
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import Unit, make_unit

HISTORY_HOURS = 7 * 24
_COMMISSIONING = Commissioning(duration_s=5 * DAY_S, observations=100)
_FIRST_UNIT = 2_000_000
"""The shipped models were trained on other units."""
_ONSET_ROUNDS = 6
"""A fault grows to its full severity over this many rounds."""


@dataclass(frozen=True)
class Transformer:
    asset: str
    nameplate: Nameplate
    unit: Unit
    from_round: int = 0
    description: str = ""
    fault: str = "normal"
    event: str | None = None
    broken_sensor: Kind | None = None
    history_hours: int = HISTORY_HOURS

    @property
    def burst_s(self) -> float:
        return shortest_capture_s(self.unit.line_hz)

    def state(self, round_: int) -> State:
        # By the round and not by the clock, so that the scenario is the same at any time of day.
        hour = min(round_, 0) + self.unit.seed - _FIRST_UNIT
        load = 0.7 + 0.2 * sin(2 * pi * hour / 24)
        healthy = State(load=load, temperature=35 + 70 * load**2)
        if round_ < self.from_round:
            return healthy
        severity = min(1.0, (round_ - self.from_round + 1) / _ONSET_ROUNDS)
        return replace(healthy, label=self.fault, severity=severity, event=self.event)

    def items_of_round(self, origin_ns: int, round_: int) -> Iterator[Block | Reading]:
        """Yield one reading and one burst. Rounds below 0 are history."""
        if round_ < -self.history_hours:
            return
        state, backfill = self.state(round_), round_ < 0
        temperatures_c = {"A": state.temperature - 2, "B": state.temperature}
        yield Reading(
            self.asset, origin_ns, state.carried_load, state.voltage, temperatures_c, backfill
        )
        burst = record(self.unit, state, self.burst_s, (round_ + HISTORY_HOURS) % 2**32)
        for _, block in burst.blocks(burst.capture(self.asset, origin_ns, backfill)):
            is_broken = block.kind is self.broken_sensor and round_ >= self.from_round
            yield replace(block, samples=np.zeros_like(block.samples)) if is_broken else block


def make_transformers() -> list[Transformer]:
    def transformer(
        number: int, name: str, site: str, accelerometers: str = "single"
    ) -> Transformer:
        nameplate = Nameplate(name=name, site=site, design="dry type", rating_kva=50)
        unit = make_unit(_FIRST_UNIT + number, layout=Layout(accelerometers))
        return Transformer(f"T{number}", nameplate, unit)

    return [
        transformer(1, "Lighting", "North"),
        replace(
            transformer(2, "Pumps", "North"),
            from_round=4,
            event="rain",
            description="rain starts, which is no fault",
        ),
        replace(
            transformer(3, "Chillers", "South"),
            from_round=10,
            fault="short_middle",
            description="two turns begin to short",
        ),
        replace(
            transformer(4, "Lifts A-D", "South"),
            from_round=24,
            fault="arc",
            description="an arc sets in",
        ),
        replace(
            transformer(5, "Workshop", "East", "per_phase"),
            from_round=18,
            broken_sensor=Kind.ULTRASOUND,
            history_hours=48,
            description="its microphone's cable breaks",
        ),
    ]


def fleet_of(transformers: list[Transformer]) -> Fleet:
    default = Policy(commissioning=_COMMISSIONING)
    return Fleet(default, {t.asset: replace(default, nameplate=t.nameplate) for t in transformers})
