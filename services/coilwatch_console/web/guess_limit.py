"""The brake on guessing passwords: after a few wrong ones, each further try waits twice as long."""

from typing import NamedTuple

_FORGOTTEN_AFTER_S = 86_400


class _Allowance(NamedTuple):
    free: int
    longest_wait_s: float


_OF_A_PAIR = _Allowance(5, 900)
_OF_ONE = _Allowance(25, 30)
"""For a name from any address, and for any name from one address. Many honest users may share
these, behind a proxy, so the wait stays short."""


class GuessLimit:
    def __init__(self) -> None:
        self._failures: dict[tuple[str | None, str | None], tuple[int, float]] = {}
        """By name and address: how many, and when the last was. The oldest comes first."""

    def wait_s(self, name: str, address: str, now_s: float) -> float:
        """Return how long it is until the next try may be checked."""
        wait_s = 0.0
        for key, allowance in _allowances(name, address).items():
            count, last_s = self._failures.get(key, (0, now_s))
            if count >= allowance.free:
                pause_s = min(5 * 2 ** min(count - allowance.free, 20), allowance.longest_wait_s)
                wait_s = max(wait_s, last_s + pause_s - now_s)
        return wait_s

    def fail(self, name: str, address: str, now_s: float) -> None:
        while self._failures:
            oldest = next(iter(self._failures))
            if now_s - self._failures[oldest][1] < _FORGOTTEN_AFTER_S:
                break
            del self._failures[oldest]
        for key in _allowances(name, address):
            count, _ = self._failures.pop(key, (0, now_s))
            self._failures[key] = count + 1, now_s

    def succeed(self, name: str, address: str) -> None:
        self._failures.pop((name[:128], address), None)


def _allowances(name: str, address: str) -> dict[tuple[str | None, str | None], _Allowance]:
    name = name[:128]
    return {(name, address): _OF_A_PAIR, (name, None): _OF_ONE, (None, address): _OF_ONE}
