"""A fleet may name each channel after its asset. That must change no verdict, and cost little."""

import tracemalloc

import pytest

from coilwatch.baseline.detector import Baseline, Commissioning, OperatingReadings
from coilwatch.features.catalogue import ALL, JOINER, describe, name_of
from tests.baseline.conftest import HOUR_NS, Site


def renamed(name, tag):
    about = describe(name)
    channels = (one if one == ALL else tag + one for one in about.channel.split(JOINER))
    return name_of(about.kind, JOINER.join(channels), about.quantity)


def tagged(indicators, tag):
    return {renamed(name, tag): value for name, value in indicators.items()}


@pytest.fixture(scope="module")
def seen():
    """A healthy past, and then a healthy window and a faulty one."""
    site, past = Site(), []
    for site.hour in range(16):
        past.append(site.indicators(load=0.3 + site.hour / 25))
    return past, site.indicators(load=0.61), site.indicators("loose_bolts", load=0.61)


def learnt(past, tag):
    baseline = Baseline()
    for hour, indicators in enumerate(past):
        commissioning = Commissioning(0, len(past), load_coverage=0)
        baseline.observe(
            tagged(indicators, tag), OperatingReadings(), hour * HOUR_NS, commissioning
        )
    return baseline


@pytest.mark.parametrize("tag", ["TR-0412 ", "bay 3/T1/", "/", "line\none "])
def test_a_channels_name_changes_only_the_names_in_a_verdict(seen, tag):
    past, *windows = seen
    plain, own = learnt(past, ""), learnt(past, tag)

    for indicators, label in zip(windows, ["normal", "abnormal_change"], strict=True):
        expected = plain.judge(indicators, OperatingReadings())
        found = own.judge(tagged(indicators, tag), OperatingReadings())

        assert (found.label, found.score, found.unseen) == (label, expected.score, expected.unseen)
        assert found.expected == tagged(expected.expected, tag)
        assert [one.indicator for one in found.departures] == [
            renamed(one.indicator, tag) for one in expected.departures
        ]


def test_fitting_a_baseline_with_names_of_its_own_holds_no_tables_of_its_own(seen):
    past, healthy, _ = seen
    learnt(past, "").judge(healthy, OperatingReadings())
    baseline = learnt(past, "TR-0413 ")

    tracemalloc.start()
    models = [reservoir.models for reservoir in baseline.reservoirs]
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    # The table of which harmonics are neighbours would alone take 39 kB.
    assert len(models) == 3
    assert held_bytes < 35_000
