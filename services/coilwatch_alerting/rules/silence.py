"""Learns how often a sensor reports, so that a daily one is not called silent after a minute."""

from pydantic import BaseModel, Field

_S = 10**9
_LEAST_PATIENCE_S = 120
_PATIENCE_WHILE_UNSURE_S = 3 * 86_400
_MISSED_REPORTS = 3
_SURE_AFTER_S = 600
_SURE_AFTER_GAPS = 4
_GAP_REMEMBERED_FOR = 8
"""Times its own length. An outage is then forgotten, and a regular pause is renewed in time."""
_GAPS = 16


class Cadence(BaseModel):
    """All times are by our clock: a sender that uploads once an hour is heard once an hour."""

    first_ns: int
    heard_ns: int
    gaps_ns: list[tuple[int, int]] = Field(default_factory=list)
    """Each pause that no later one has exceeded, with when it ended. The longest is first."""

    def hear(self, now_ns: int) -> None:
        gap_ns = max(0, now_ns - self.heard_ns)
        self.gaps_ns = [
            (earlier_ns, ended_ns)
            for earlier_ns, ended_ns in self.gaps_ns[: _GAPS - 1]
            if earlier_ns > gap_ns and now_ns - ended_ns < _GAP_REMEMBERED_FOR * earlier_ns
        ]
        self.gaps_ns.append((gap_ns, now_ns))
        self.heard_ns = now_ns

    def patience_ns(self, stated_s: float | None) -> float:
        """Return how long the sensor may be quiet, by its stated cadence or by what was seen."""
        return max(
            _LEAST_PATIENCE_S * _S, _MISSED_REPORTS * (stated_s * _S if stated_s else self._seen_ns)
        )

    def is_silent(self, now_ns: int, stated_s: float | None) -> bool:
        watched_ns = self.heard_ns - self.first_ns
        is_sure = stated_s or watched_ns >= max(
            _SURE_AFTER_S * _S, _SURE_AFTER_GAPS * self._seen_ns
        )
        patience_ns = self.patience_ns(stated_s)
        if not is_sure:
            patience_ns = max(patience_ns, _PATIENCE_WHILE_UNSURE_S * _S)
        return now_ns - self.heard_ns > patience_ns

    @property
    def _seen_ns(self) -> int:
        return self.gaps_ns[0][0] if self.gaps_ns else 0
