"""Each healthy event, many times over, on commissioned units at one capture every 5 s."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from benchmarks.baseline import control_room
from benchmarks.baseline.fleet import COMMISSIONED_BY_H, HOUR_S, SIGNALS, START_S, Bench, in_words
from benchmarks.baseline.service import LAYOUTS, YEAR_H, Moment, read
from benchmarks.baseline.tapes import Tape
from coilwatch.schema.alarms import Alert
from coilwatch_lab.simulator.state import EVENTS, State

TRIALS = 50
_EVERY_S = 5
_BEFORE, _DURING = 2, 24


def trial(bench: Bench, event: str, number: int) -> Tape:
    """Two minutes of an event, at some hour of the unit's year. It begins within a capture."""
    seed = bench.seeds[number % min(len(LAYOUTS), len(bench.seeds))]
    year = bench.year(seed)
    rng = np.random.default_rng([seed, EVENTS.index(event), number])
    hour = int(rng.integers(COMMISSIONED_BY_H, YEAR_H))
    calm = replace(year.moments[hour].state, event=None)
    began_s = rng.uniform(0, 0.1)

    def state(age_s: float) -> State:
        if age_s < -1 and event == "tap_change":
            return calm
        return replace(calm, event=event, event_age_s=age_s)

    offsets_s = [step * _EVERY_S for step in range(-_BEFORE, _DURING)]
    states = [state(offset_s - began_s) for offset_s in offsets_s]
    times_s = [START_S + hour * HOUR_S + offset_s for offset_s in offsets_s]
    moments = [Moment(one, read(one, rng)) for one in states]
    return Tape(bench.cache / f"{event}-{seed}-{number}.npz", year.unit, times_s, moments)


def report(bench: Bench) -> list[str]:
    alerts: dict[tuple[str, bool], list[Alert]] = {(e, r): [] for e in EVENTS for r in SIGNALS}
    # By unit, so that each unit's year is worked out once.
    numbers = sorted(range(TRIALS), key=lambda number: number % len(LAYOUTS))
    for number in tqdm(numbers, unit="trial", disable=None):
        for event in EVENTS:
            tape = trial(bench, event, number)
            heard = list(tape.play(bench.classifiers))
            for readings in SIGNALS:
                watches = bench.commissioned(tape.unit.seed, readings)
                outcome = control_room.run(heard, readings=readings, watches=watches)
                alerts[event, readings] += outcome.alerts
    lines = [f"| Event, {TRIALS} times | Alarms with readings | Without |", "|---|---|---|"]
    for event in EVENTS:
        lines.append(f"| {event} | {' | '.join(in_words(alerts[event, r]) for r in SIGNALS)} |")
    return lines
