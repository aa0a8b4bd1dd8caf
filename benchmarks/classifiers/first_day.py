"""`python -m benchmarks.classifiers.first_day`: alarms before any baseline is commissioned.

A classifier's false alarms fall on a few units and recur there, so this looks briefly at many.
"""

from dataclasses import replace

import click
from tqdm import tqdm

from benchmarks.baseline.live import sounded
from benchmarks.baseline.rig_life import DAY_H, fleet_unit, healthy_life
from benchmarks.baseline.simulated import BURST_S, rig_reading
from coilwatch.models.bundle import find_bundles
from coilwatch.models.classifier import Classifier
from coilwatch.schema.verdicts import NORMAL
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import LABELS
from coilwatch_lab.simulator.unit import make_unit
from coilwatch_lab.simulator.wide.life import HOUR_S
from coilwatch_lab.simulator.wide.operation import START_S

_FIRST_SEED = 7_300_040
"""Beyond the units that the shipped models learnt from, or had their thresholds set on."""
_HOURS = range(0, DAY_H, 3)


def alarms(seed: int, label: str, classifiers: list[Classifier]) -> set[str]:
    """Return what sounds in a day with no readings, with any fault in full from the start."""
    unit = fleet_unit(seed) if label == NORMAL else make_unit(seed)
    day = healthy_life(seed, 17 * DAY_H)[-DAY_H:]
    states = {START_S + hour * HOUR_S: replace(day[hour], label=label) for hour in _HOURS}
    captures = (
        (record(unit, state, BURST_S, time_s), rig_reading(unit, state, time_s))
        for time_s, state in states.items()
    )
    return {a.condition for a in sounded(captures, False, classifiers) if not a.is_advisory}


@click.command(context_settings={"show_default": True})
@click.option("--healthy", type=click.IntRange(1), default=240, help="Units, in twelve layouts.")
@click.option("--faulty", type=click.IntRange(1), default=20, help="Units with each fault.")
def main(healthy: int, faulty: int) -> None:
    """Count the units of the paper's rig on which the shipped models raise an alarm."""
    classifiers = list(map(Classifier, find_bundles(None).values()))
    click.echo("| From the start | Units | With an alarm |\n|---|---|---|")
    for label in LABELS:
        seeds = range(_FIRST_SEED, _FIRST_SEED + (healthy if label == NORMAL else faulty))
        found = [alarms(seed, label, classifiers) for seed in tqdm(seeds, label, disable=None)]
        count = sum(bool(one) if label == NORMAL else label in one for one in found)
        click.echo(f"| {label} | {len(seeds)} | {count} |")


if __name__ == "__main__":
    main()
