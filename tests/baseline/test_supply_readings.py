import pytest

from coilwatch.signals.readings import Reading
from coilwatch_alerting.handlers.measurements import on_reading
from coilwatch_alerting.state import Asset

NOW_NS = 1_800_000_000 * 10**9


def operating(later_s=0, **quantities):
    asset = Asset("T1")
    on_reading(asset, Reading("T1", NOW_NS, 0.5, **quantities), NOW_NS)
    return asset.operating_at(NOW_NS + later_s * 10**9)


def test_a_meter_gives_the_baseline_the_unbalance_and_the_lag():
    meter = {"currents_a": {"A": 130, "B": 100, "C": 70}, "power_factor": 0.5}

    assert (operating(**meter).unbalance, operating(**meter).lag) == pytest.approx((0.3, 60))
    assert (operating(60, **meter).unbalance, operating(60, **meter).lag) == (
        pytest.approx(0.3),
        None,
    )
    assert operating(600, **meter).unbalance is None
    assert operating(currents_a={"A": 0, "B": 0, "C": 0}).unbalance is None


@pytest.mark.parametrize(
    ("leading", "reverse_flow", "lag"), [(True, False, -60), (True, True, 60), (False, True, -60)]
)
def test_a_current_that_is_turned_over_has_the_same_lag(leading, reverse_flow, lag):
    found = operating(power_factor=0.5, leading=leading, reverse_flow=reverse_flow)

    assert found.lag == pytest.approx(lag)
