"""Limits on the number of assets and on each one's throughput. Times are monotonic seconds."""

from collections import OrderedDict
from dataclasses import dataclass, field
from enum import StrEnum

from coilwatch.errors import BadInputError

LEAST_COST_BYTES = 10_000
"""What a small request counts as, since it takes nearly as much work as a larger one."""
MAX_DEFERRED_BYTES = 100_000_000
"""How much of what an asset sends too fast may wait in the spool for its turn."""

_SAVED_UP_S = 10
_FORGOTTEN_AFTER_S = 3600


class Traffic(StrEnum):
    """Each has its own allowance, so that neither samples nor history delay a live reading."""

    READINGS = "readings"
    BLOCKS = "blocks"
    HISTORY = "history"


class TokenBucket:
    """A token bucket, which starts full."""

    def __init__(self, per_s: float, most: float, now_s: float) -> None:
        self._per_s = per_s
        self._most = most
        self._left = most
        self._refilled_s = now_s

    def take(self, amount: float, now_s: float) -> bool:
        """Take the amount if it is there."""
        if amount > self.balance(now_s):
            return False
        self._left -= amount
        return True

    def borrow(self, amount: float, now_s: float) -> float:
        """Take the amount anyway, and return how long it takes to pay the debt."""
        self._left = self.balance(now_s) - amount
        return max(0.0, -self._left / self._per_s)

    def balance(self, now_s: float) -> float:
        """Return what is left, which is negative while in debt."""
        self._left = min(self._most, self._left + (now_s - self._refilled_s) * self._per_s)
        self._refilled_s = now_s
        return self._left


@dataclass(frozen=True)
class Limits:
    assets: int = 10_000
    asset_mb_per_s: float = 20.0


@dataclass
class _Allowance:
    heard_s: float
    buckets: dict[Traffic, TokenBucket] = field(default_factory=dict)


class RateLimiter:
    """The assets heard in the last hour, each with its token buckets."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.bytes_per_s = limits.asset_mb_per_s * 1e6
        self._assets: OrderedDict[str, _Allowance] = OrderedDict()
        """The least recently heard first."""
        self.max_delay_s = MAX_DEFERRED_BYTES / self.bytes_per_s

    def charge(self, asset: str, traffic: Traffic, size_bytes: int, now_s: float) -> float:
        """Return how long a request must be delayed for its asset to keep within its throughput.

        Raises `BadInputError` for a new asset when there are too many.
        """
        allowance = self._assets.get(asset) or self._add_asset(asset, now_s)
        allowance.heard_s = now_s
        self._assets.move_to_end(asset)
        if traffic not in allowance.buckets:
            rate = self.bytes_per_s
            allowance.buckets[traffic] = TokenBucket(rate, _SAVED_UP_S * rate, now_s)
        return allowance.buckets[traffic].borrow(max(size_bytes, LEAST_COST_BYTES), now_s)

    def check_debt(self, asset: str, traffic: Traffic, now_s: float) -> None:
        """Raise `BadInputError` if no more of this traffic can be deferred."""
        bucket = self._assets[asset].buckets.get(traffic) if asset in self._assets else None
        if bucket and bucket.balance(now_s) <= -MAX_DEFERRED_BYTES:
            raise BadInputError(
                f"asset {asset!r} is {MAX_DEFERRED_BYTES / 1e6:g} MB over its limit of "
                f"{self._limits.asset_mb_per_s:g} MB/s, and would delay other assets; send less, "
                "give it a gRPC stream of its own, or raise --asset-mb-per-s"
            )

    def _add_asset(self, asset: str, now_s: float) -> _Allowance:
        if len(self._assets) >= self._limits.assets:
            if now_s - next(iter(self._assets.values())).heard_s < _FORGOTTEN_AFTER_S:
                raise BadInputError(
                    f"asset {asset!r} is new, and the gateway has heard its limit of "
                    f"{self._limits.assets} assets within the hour; check the name, or raise "
                    "--max-assets"
                )
            self._assets.popitem(last=False)
        return self._assets.setdefault(asset, _Allowance(now_s))
