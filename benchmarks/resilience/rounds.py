"""A round: the story played once through some faults, and compared with its undisturbed run."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

from pydantic import BaseModel

from benchmarks.resilience.faults import Fault, Trial
from benchmarks.resilience.outcome import Outcome, differences, gather
from benchmarks.resilience.play import Play
from benchmarks.resilience.site import Site
from benchmarks.resilience.story import COMMISSIONING_VOTES, MENDED
from coilwatch.schema.alarms import SYSTEM_ASSET, Event
from coilwatch.schema.conditions import DATA_LOST
from tools.local_kafka import LocalCluster

SETTINGS = {
    "COILWATCH_COMMISSIONING_DAYS": "0",
    "COILWATCH_COMMISSIONING_VOTES": str(COMMISSIONING_VOTES),
}
PATIENT = SETTINGS | {"COILWATCH_LATENESS_S": "300"}
"""For faults that hold the sender mid-capture: a pause, and a gateway's restart on a busy machine.

Past the lateness, the right result would be a window with a source missing.
"""

_PRELUDE = MENDED
"""Scenes without faults, after which a cohort is in each act."""
_SCENE_S = 2.0


class Injected(BaseModel):
    fault: str
    recovered_s: float | None


class Round(BaseModel):
    version: int = 1
    seed: int
    faults: list[Injected]
    counts: dict[str, int]
    """Of what was compared."""
    exits: list[str]
    """Services that ended by themselves, and were restarted."""
    problems: list[str]


def run_undisturbed(kafka: LocalCluster, folder: Path, start_ns: int, faults: int) -> Outcome:
    """Play as many scenes as a round of so many faults has."""
    with Site(kafka, folder, 1, SETTINGS) as site:
        play = Play(site, start_ns)
        _play_calmly(play, _PRELUDE + faults)
        return gather(play)


def run_round(
    site: Site,
    start_ns: int,
    calm: Outcome,
    faults: Sequence[Fault],
    seed: int,
    say: Callable[[str], None],
) -> Round:
    play, random = Play(site, start_ns), Random(seed)
    injected, problems, lost = [], [], set()
    _play_calmly(play, _PRELUDE)
    for fault in faults:
        trial, missed_before = Trial(play, random), play.not_judged()
        play.begin_scene(_SCENE_S, random.random())
        say(f"scene {play.scene}: {fault}")
        fault.act(trial, fault.roles)
        site.wait_until_ready()
        if missing := set(play.not_judged() - missed_before) - trial.may_miss:
            trial.problems.append(f"{', '.join(missing)} was there, but missed windows")
        problems += [f"{fault}: {problem}" for problem in trial.problems]
        lost |= set(trial.losses)
        if trial.recovered_s:
            say(f"recovered in {trial.recovered_s:.1f} s")
        injected.append(Injected(fault=str(fault), recovered_s=trial.recovered_s))
    if (reported := site.losses()) != lost:
        problems.append(f"the losses were {sorted(lost)}, but {sorted(reported)} were reported")
    if lost:
        site.wait("the alarm that data was lost", lambda: site.has_alarm(DATA_LOST))
    outcome = gather(play)
    problems += differences(outcome, calm)
    counts = _count(outcome, calm)
    return Round(seed=seed, faults=injected, counts=counts, exits=site.exits, problems=problems)


def _play_calmly(play: Play, scenes: int) -> None:
    for _ in range(scenes):
        play.begin_scene(0, 0)
        play.finish()


def _count(outcome: Outcome, calm: Outcome) -> Counter[str]:
    counts = Counter({"dead letters": len(outcome.dead_letters)})
    for name, history in outcome.assets.items():
        if name == SYSTEM_ASSET or name not in calm.assets:
            continue
        counts["assets"] += 1
        counts["assets that a model missed"] += bool(history.not_judged)
        counts["assets with the undisturbed events"] += history.events == calm.assets[name].events
        counts["windows"] += len(history.windows)
        counts["windows counted as not judged"] += sum(history.not_judged.values())
        counts["events"] += len(history.alerts)
        counts["incidents"] += sum(alert.event is Event.RAISED for alert in history.alerts)
        counts["acknowledgements"] += len(history.commanded)
        counts["baselines"] += len(history.baselines)
    return counts
