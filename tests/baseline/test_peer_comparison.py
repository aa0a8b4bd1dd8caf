import pytest

from coilwatch.baseline.peer_comparison import rank_phases, rank_units
from coilwatch_lab.simulator.layout import PHASES, Layout


@pytest.fixture(scope="module")
def healthy(new_site):
    sites = [new_site(seed=200 + number) for number in range(6)]
    return {f"T{n}": site.indicators(load=0.3 + 0.13 * n) for n, site in enumerate(sites)}


def test_healthy_units_at_any_load_are_alike(healthy):
    ranked = rank_units(healthy)

    assert len(ranked) == 6
    assert ranked[0].score < 1


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("short_lower", "flux"), ("arc", "ultrasound"), ("loose_bolts", "vibration")],
)
def test_a_unit_that_was_never_healthy_ranks_first(healthy, new_site, fault, kind):
    first = rank_units(healthy | {"odd": new_site().indicators(fault)})[0]

    assert (first.name, first.score > 1) == ("odd", True)
    assert first.departure.indicator.startswith(kind)


def test_two_units_cannot_be_ranked(healthy):
    assert rank_units({name: healthy[name] for name in ("T0", "T1")}) == []


def test_the_phase_that_hums_unlike_the_others_ranks_first(new_site):
    site = new_site(Layout("per_phase"))

    ranked = rank_phases(site.indicators("short_middle"), site.unit.sources)

    assert ranked[0].name == PHASES[site.unit.watched_phase]
    assert ranked[0].score > rank_phases(site.indicators(), site.unit.sources)[0].score


def test_the_axes_of_one_sensor_are_no_phases(new_site):
    site = new_site(Layout("triaxial"))

    assert rank_phases(site.indicators(), site.unit.sources) == []
