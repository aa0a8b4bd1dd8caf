import json

import pytest

from coilwatch.baseline.detector import ABNORMAL_CHANGE, Baseline, Commissioning, OperatingReadings
from coilwatch.errors import BadInputError
from coilwatch_lab.simulator.layout import Layout

HOUR_S = 3_600
LEAN = Layout(ultrasound=False)


def test_nothing_is_judged_until_the_duration_has_passed(new_site):
    site = new_site(LEAN, commissioning=Commissioning(24 * HOUR_S, observations=10))

    half_way = site.runs(13)
    assert (half_way.label, half_way.progress.share) == ("unknown", 0.5)
    assert half_way.progress.awaited == "12 hours more of running"
    assert site.runs(12).progress.share == 1
    assert site.sees().label == "normal"


def test_a_sparse_sender_is_waited_for(new_site):
    site = new_site(LEAN, commissioning=Commissioning(HOUR_S, observations=20))

    assert site.runs(15).progress.awaited == "5 more observations"


@pytest.mark.parametrize("layout", [LEAN, Layout(flux=False, ultrasound=False)])
def test_a_load_that_never_varies_ends_it_after_twice_the_duration(new_site, layout):
    site = new_site(layout, commissioning=Commissioning(12 * HOUR_S, observations=10))

    assert "a load range of 30%" in site.runs(24, 0.5, 0.5).progress.awaited
    assert site.runs(1, 0.5, 0.5).progress.share == 1
    assert site.sees(load=1.0, temperature=110).label == "normal"


def test_a_unit_that_is_switched_off_teaches_nothing(new_site):
    site = new_site(commissioning=Commissioning(0, 3))

    for _ in range(5):
        assert site.sees(event="switching_off", event_age_s=60).label == "de_energised"
    assert site.watch == Baseline()


def test_a_slow_fault_is_not_learnt(commissioned):
    site = commissioned()
    stored = site.watch.to_bytes()

    labels = [site.sees("axial_deformation", severity=step / 40).label for step in range(40)]

    assert (labels[0], labels[-1]) == ("normal", ABNORMAL_CHANGE)
    assert site.watch.to_bytes() == stored


def test_a_few_disturbed_hours_do_not_blunt_the_baseline(new_site):
    site = new_site(LEAN)
    for event in ("inrush", "dc_bias", "harmonic_load"):
        site.sees(event=event)
    site.runs(27)

    assert site.sees("axial_deformation", severity=0.4, load=0.5).label == ABNORMAL_CHANGE


def test_a_source_that_was_dead_at_first_is_learnt_when_it_comes(new_site):
    site = new_site(LEAN, commissioning=Commissioning(0, 6))
    for _ in range(6):
        site.sees(without=["flux"])

    first = site.runs(1)
    assert first.label == "normal"
    assert first.progress.share < 1
    site.runs(5)
    assert "flux" in site.sees("short_lower").departures[0].indicator


def test_storing_it_whenever_its_revision_changes_loses_nothing(new_site):
    policy = Commissioning(150 * HOUR_S, observations=10)
    steady, restarted = (new_site(commissioning=policy) for _ in range(2))
    stored, writes = restarted.watch.to_bytes(), 0

    for hour in range(160):
        indicators = steady.indicators(load=0.3 + hour % 5 / 10)
        restarted.watch = Baseline.from_bytes(stored)
        revision = restarted.watch.revision
        assert restarted.is_told(indicators) == steady.is_told(indicators)
        if restarted.watch.revision != revision:
            stored, writes = restarted.watch.to_bytes(), writes + 1

    assert steady.sees().label == "normal"
    assert writes < 150
    assert len(stored) < 45_000


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1e200])
def test_a_source_with_a_wild_indicator_counts_as_absent(new_site, value):
    site = new_site()

    site.is_told(site.indicators() | {"flux/all/level": value}, OperatingReadings())

    assert set(Baseline.from_bytes(site.watch.to_bytes()).memories) == {"vibration", "ultrasound"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda memory: memory["names"].reverse(),
        lambda memory: memory["names"].append("colour"),
        lambda memory: memory["samples"].clear(),
        lambda memory: memory["samples"][0]["values"].pop(),
        lambda memory: memory["samples"][0]["values"].__setitem__(0, float("nan")),
        lambda memory: memory.update(kind="vibration"),
    ],
)
def test_a_damaged_watch_is_refused(commissioned, damage):
    stored = json.loads(commissioned().watch.to_bytes())
    damage(stored["memories"]["flux"])

    with pytest.raises(BadInputError, match="not a valid Watch"):
        Baseline.from_bytes(json.dumps(stored).encode())


@pytest.mark.parametrize(
    "wrong", [{"duration_s": -1}, {"observations": 2}, {"load_coverage": 1}, {"patience": 0.5}]
)
def test_an_impossible_policy_is_refused(wrong):
    with pytest.raises(BadInputError, match="give"):
        Commissioning(**wrong)
