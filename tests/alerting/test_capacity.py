"""Many sensors never evict each other, and what does not fit is refused aloud."""

from itertools import chain

import pytest

from coilwatch.baseline.commissioning import Commissioning
from coilwatch.schema import topics
from coilwatch.signals.sources import MAX_CHANNELS, Channel, Kind, Source
from coilwatch_alerting.handlers.sensors import MAX_LAYOUTS, MAX_PROBES
from coilwatch_alerting.rules.policy import Fleet, Policy
from tests.alerting.partition import Model, Partition, accelerometer, windows


def test_twelve_probes_and_seven_accelerometers_all_keep_their_votes():
    site = Partition(models=[Model("gaf"), Model("convnext", "loose_bolts")])
    for time in (0, 10, 20):
        site.reads(at=[time], load_pu=1, temperatures_c={f"P{n}": 200 for n in range(12)})
        for n in range(7):
            site.captures(at=[time], sources=(accelerometer(f"acc {n}"),))

    assert site.events == ["winding_hot raised", "winding_overheated raised", "loose_bolts raised"]


def test_twenty_continuous_senders_all_keep_their_ballots(site):
    site.models[0].label = "loose_bolts"
    captures = [windows(0, (accelerometer(f"acc {n}"),), seconds=3) for n in range(20)]
    for together in zip(*captures, strict=True):
        site.receives(together, at=3)
        site.restart()

    assert site.events == ["loose_bolts raised"]
    assert len(site.alarm("loose_bolts").evidence.sensors) == 20


def test_a_counter_in_a_channels_name_costs_no_baseline_and_is_reported():
    site = Partition(Fleet(Policy(commissioning=Commissioning(0, 10))))
    site.captures(at=range(30))
    baselines = {key: value for key, value in site.stored.items() if b"\0baseline\0" in key}
    assert site.settled().baselines[0].progress == 1

    for n in range(MAX_LAYOUTS + 5):
        site.captures(at=[50 + n], sources=(accelerometer(channel=f"z {n}"),))
    site.captures(at=[300])

    assert baselines.items() <= site.stored.items()
    assert site.events == ["data_refused raised"]
    assert len(site.settled().baselines) == MAX_LAYOUTS
    assert site.condition().baselines[0].progress == 1

    site.models[0].label = "arc"
    site.captures(at=[320, 321, 322], sources=(accelerometer("a new sensor"),))
    assert site.events[-1] == "arc raised"


def test_a_hot_probe_past_the_limit_still_alarms(site):
    for n in range(0, MAX_PROBES, 16):
        site.reads(at=[0], temperatures_c={f"P{n + k}": 80 for k in range(16)})
    for time in (10, 20):
        site.reads(at=[time], temperatures_c={f"cool {time}": 70, f"hot {time}": 140})

    assert site.events == ["data_refused raised", "winding_hot raised"]


@pytest.mark.parametrize("letter", ["x", "\N{ELECTRIC PLUG}"], ids=["ascii", "four bytes"])
def test_eight_open_captures_of_long_names_outgrow_no_record(site, letter):
    channels = tuple(Channel(f"{n:{letter}>128}") for n in range(MAX_CHANNELS))
    kinds = Kind.FLUX, Kind.VIBRATION, Kind.ULTRASOUND
    sources = tuple(Source(kind, 192_000, channels) for kind in kinds)
    captures = [list(windows(0, sources, seconds=1.9, id=f"c{n}")) for n in range(8)]
    site.receives(chain.from_iterable(capture[:-1] for capture in captures), at=1)
    site.restart()
    site.receives(captures[0][-1:])
    site.waits(until=4000)

    assert site.dead_letters == []
    assert len(site.values(topics.SNAPSHOTS)) == 1
    assert sum(len(trend.means) for trend in site.trends) > 48
