import pytest

from coilwatch.errors import BadInputError
from coilwatch_gateway.rate_limit import Limits, RateLimiter, Traffic

BLOCKS = Traffic.BLOCKS


def test_an_asset_over_its_throughput_waits_and_nothing_else_does():
    limiter = RateLimiter(Limits(asset_mb_per_s=1))

    assert limiter.charge("fast", BLOCKS, 10_000_000, now_s=0) == 0
    assert limiter.charge("fast", BLOCKS, 2_000_000, now_s=0) == 2
    assert limiter.charge("other", BLOCKS, 1_000_000, now_s=0) == 0
    assert limiter.charge("fast", Traffic.READINGS, 100, now_s=0) == 0
    assert limiter.charge("fast", Traffic.HISTORY, 100_000_000, now_s=0) == 90
    assert limiter.charge("fast", BLOCKS, 1_000_000, now_s=3) == 0


def test_a_new_asset_takes_the_place_only_of_one_that_was_silent_for_an_hour():
    limiter = RateLimiter(Limits(assets=2))
    for now_s, asset in enumerate(["A", "B", "A"]):
        limiter.charge(asset, BLOCKS, 1, now_s)

    with pytest.raises(BadInputError, match="limit of 2 assets"):
        limiter.charge("C", BLOCKS, 1, now_s=3600)
    assert limiter.charge("C", BLOCKS, 1, now_s=3601.5) == 0
    with pytest.raises(BadInputError, match="'B' is new"):
        limiter.charge("B", BLOCKS, 1, now_s=3601.5)
