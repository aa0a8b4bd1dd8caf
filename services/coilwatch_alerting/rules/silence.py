"""Learns how often a sensor reports, so that a daily one is not called silent after a minute."""

from dataclasses import dataclass, field

_S = 10**9
LEAST_PATIENCE_NS = 120 * _S
PATIENCE_WHILE_UNSURE_NS = 3 * 86_400 * _S
_MISSED_REPORTS = 3
_SURE_AFTER_NS = 600 * _S
_SURE_AFTER_GAPS = 4
_GAP_REMEMBERED_FOR = 8
"""Times its own length, so that a regular pause is renewed before it is forgotten."""
_GAPS = 16


@dataclass(slots=True)
class Cadence:
    """All times are of arrival: a sender that uploads once an hour is heard once an hour."""

    first_ns: int
    heard_ns: int
    gaps_ns: list[tuple[int, int]] = field(default_factory=list)
    """Each pause that no later one has exceeded, with when it ended. The longest is first."""
    outage_ns: tuple[int, int] = (0, 0)
    """The latest pause that counted as silence, with when it ended."""
    excused_until_ns: int = 0
    """The asset was out of service until then."""

    def hear(self, arrived_ns: int) -> None:
        if arrived_ns <= self.heard_ns:
            return
        gap_ns = arrived_ns - max(self.heard_ns, self.excused_until_ns)
        gaps_ns = self.gaps_ns
        if len(gaps_ns) == 1 and gap_ns == gaps_ns[0][0]:
            gaps_ns[0] = gap_ns, arrived_ns
        elif gaps_ns or _MISSED_REPORTS * gap_ns > LEAST_PATIENCE_NS:
            self._learn(gap_ns, arrived_ns)
        self.heard_ns = arrived_ns

    def patience_ns(self, stated_s: float | None) -> float:
        """Return how long the sensor may be quiet, by its stated cadence or by what was seen."""
        cadence_ns = stated_s * _S if stated_s else self._longest_gap_ns
        return max(LEAST_PATIENCE_NS, _MISSED_REPORTS * cadence_ns)

    def is_silent(self, now_ns: int, stated_s: float | None) -> bool:
        quiet_ns = now_ns - max(self.heard_ns, self.excused_until_ns)
        if quiet_ns <= LEAST_PATIENCE_NS or quiet_ns <= self.patience_ns(stated_s):
            return False
        watched_ns = self.heard_ns - self.first_ns
        is_sure = watched_ns >= max(_SURE_AFTER_NS, _SURE_AFTER_GAPS * self._longest_gap_ns)
        return bool(stated_s) or is_sure or quiet_ns > PATIENCE_WHILE_UNSURE_NS

    def _learn(self, gap_ns: int, ended_ns: int) -> None:
        """One outage is no cadence, or old data would pass for fresh for three times as long."""
        if self.is_silent(ended_ns, None):
            (earlier_ns, earlier_ended_ns), self.outage_ns = self.outage_ns, (gap_ns, ended_ns)
            is_regular = ended_ns - earlier_ended_ns < _GAP_REMEMBERED_FOR * earlier_ns
            if not is_regular or gap_ns > 2 * earlier_ns:
                return
        self.gaps_ns = [
            (longer_ns, at_ns)
            for longer_ns, at_ns in self.gaps_ns[: _GAPS - 1]
            if longer_ns > gap_ns and ended_ns - at_ns < _GAP_REMEMBERED_FOR * longer_ns
        ]
        if _MISSED_REPORTS * gap_ns > LEAST_PATIENCE_NS:
            self.gaps_ns.append((gap_ns, ended_ns))

    @property
    def _longest_gap_ns(self) -> int:
        return self.gaps_ns[0][0] if self.gaps_ns else 0
