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


@pytest.mark.parametrize("years", [[0] * 5 + [27] * 300, [0, 27] * 150, [27] * 5 + [0] * 300])
def test_a_clock_that_jumps_does_not_end_it_early(new_site, years):
    indicators, baseline = new_site(LEAN).indicators(), Baseline()

    for number, year in enumerate(years):
        time_ns = (946_684_800 + year * 365 * 24 * HOUR_S + 5 * number) * 10**9
        found = baseline.observe(indicators, OperatingReadings(), time_ns, Commissioning())

    assert found.progress.share < 0.01


def test_a_fast_sender_seldom_needs_it_stored(new_site):
    indicators, baseline = new_site(LEAN).indicators(), Baseline()

    def revision_after(seconds):
        for second in seconds:
            baseline.observe(indicators, OperatingReadings(), second * 10**9, Commissioning())
        return baseline.revision

    early = revision_after(range(0, 5_000, 10))
    assert revision_after(range(5_000, 10_000, 10)) - early < 150


def test_a_sparse_sender_is_waited_for(new_site):
    site = new_site(LEAN, commissioning=Commissioning(HOUR_S, observations=20))

    assert site.runs(15).progress.awaited == "5 more observations"


@pytest.mark.parametrize("layout", [LEAN, Layout(flux=False, ultrasound=False)])
def test_a_load_that_never_varies_ends_it_after_twice_the_duration(new_site, layout):
    site = new_site(layout, commissioning=Commissioning(12 * HOUR_S, observations=10))

    assert "a load range of 30%" in site.runs(24, 0.5, 0.5).progress.awaited
    assert site.runs(1, 0.5, 0.5).progress.share == 1
    assert site.sees(load=1.0, temperature=110).fault_score < 1


def test_a_unit_that_is_switched_off_teaches_nothing(new_site):
    site = new_site(commissioning=Commissioning(0, 3))

    for _ in range(5):
        assert site.sees(event="switching_off", event_age_s=60).label == "de_energised"
    assert site.baseline == Baseline()


def test_a_slow_fault_is_not_learnt(commissioned):
    site = commissioned()
    learnt = [one.samples for one in site.baseline.reservoirs]

    labels = [site.sees("axial_deformation", severity=step / 40).label for step in range(40)]

    assert (labels[0], labels[-1]) == ("normal", ABNORMAL_CHANGE)
    assert [one.samples for one in site.baseline.reservoirs] == learnt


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
    stored, writes = restarted.baseline.to_bytes(), 0

    for hour in range(160):
        indicators = steady.indicators(load=0.3 + hour % 5 / 10)
        restarted.baseline = Baseline.from_bytes(stored)
        revision = restarted.baseline.revision
        assert restarted.is_told(indicators) == steady.is_told(indicators)
        if restarted.baseline.revision != revision:
            stored, writes = restarted.baseline.to_bytes(), writes + 1

    assert steady.sees().label == "normal"
    assert writes <= 151
    assert len(stored) < 35_000


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1e200])
def test_a_source_with_a_wild_indicator_counts_as_absent(new_site, value):
    site = new_site()

    site.is_told(site.indicators() | {"flux/all/level": value}, OperatingReadings())

    stored = Baseline.from_bytes(site.baseline.to_bytes())
    assert {one.kind for one in stored.reservoirs} == {"vibration", "ultrasound"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda reservoir: reservoir["names"].pop(),
        lambda reservoir: reservoir["names"].__setitem__(0, "colour"),
        lambda reservoir: reservoir["names"].__setitem__(0, "sound/1/2f"),
        lambda reservoir: reservoir.update(samples={}),
        lambda reservoir: reservoir["samples"].update(mantissas="AAAA"),
    ],
)
def test_a_damaged_baseline_is_refused(commissioned, damage):
    stored = json.loads(commissioned().baseline.to_bytes())
    damage(stored["reservoirs"][0])

    with pytest.raises(BadInputError, match="not a valid Baseline"):
        Baseline.from_bytes(json.dumps(stored).encode())


@pytest.mark.parametrize(
    "wrong", [{"duration_s": -1}, {"observations": 2}, {"load_coverage": 1}, {"patience": 0.5}]
)
def test_an_impossible_policy_is_refused(wrong):
    with pytest.raises(BadInputError, match="give"):
        Commissioning(**wrong)


def test_a_sensor_that_is_being_learnt_is_not_said_to_be_missing(new_site):
    assert new_site().sees().unseen == {}
    assert set(new_site().sees(without=["ultrasound"]).unseen) == {"arc"}
    assert "loose_bolts" in new_site().sees(event="switching_off").unseen
