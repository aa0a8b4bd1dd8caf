"""Keeps one sender from taking what is meant for all. Times are monotonic seconds."""

from collections import OrderedDict
from dataclasses import dataclass

from coilwatch.errors import BadInputError

LEAST_COST_BYTES = 10_000
"""What a small request counts as, since it takes nearly as much work as a larger one."""

_SAVED_UP_S = 10
_FORGOTTEN_AFTER_S = 3600


class TokenBucket:
    """A token bucket, which starts full."""

    def __init__(self, per_s: float, most: float, now_s: float) -> None:
        self._per_s = per_s
        self._most = most
        self._left = most
        self.used_s = now_s

    def take(self, amount: float, now_s: float) -> bool:
        """Take the amount if it is there."""
        self._refill(now_s)
        if amount > self._left:
            return False
        self._left -= amount
        return True

    def borrow(self, amount: float, now_s: float) -> float:
        """Take the amount anyway, and return how long it takes to pay the debt."""
        self._refill(now_s)
        self._left -= amount
        return max(0.0, -self._left / self._per_s)

    def _refill(self, now_s: float) -> None:
        self._left = min(self._most, self._left + (now_s - self.used_s) * self._per_s)
        self.used_s = now_s


@dataclass(frozen=True)
class Limits:
    assets: int = 10_000
    asset_mb_per_s: float = 20.0


class RateLimiter:
    """The assets heard in the last hour, each with its allowance of throughput."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._buckets: OrderedDict[str, TokenBucket] = OrderedDict()
        """The least recently heard first."""

    def charge(self, asset: str, size_bytes: int, now_s: float) -> float:
        """Return how long a request must wait for its asset to keep within its throughput."""
        if asset not in self._buckets:
            self._add_asset(asset, now_s)
        self._buckets.move_to_end(asset)
        return self._buckets[asset].borrow(max(size_bytes, LEAST_COST_BYTES), now_s)

    def _add_asset(self, asset: str, now_s: float) -> None:
        if len(self._buckets) >= self._limits.assets:
            if now_s - next(iter(self._buckets.values())).used_s < _FORGOTTEN_AFTER_S:
                raise BadInputError(
                    f"asset {asset!r} is new, and the gateway has heard its limit of "
                    f"{self._limits.assets} assets within the hour; check the name, or raise "
                    "--max-assets"
                )
            self._buckets.popitem(last=False)
        per_s = self._limits.asset_mb_per_s * 1e6
        self._buckets[asset] = TokenBucket(per_s, _SAVED_UP_S * per_s, now_s)
