"""Checks a sender's timestamps against each other, and against when its data arrives."""

from dataclasses import dataclass
from enum import IntEnum

from coilwatch_alerting.rules.silence import LEAST_PATIENCE_NS, Cadence

_S = 10**9
_UNSET_BEYOND_NS = 10 * 365 * 86_400 * _S
"""No live data is this old. A device that boots with no clock starts from 1970, 2000 or 2010."""
_STALLED_AFTER_NS = 30 * _S
_STALLED_AFTER_RECORDS = 3
"""Records that are delivered twice or out of order come in a rush, with newer ones among them."""
_REPLAY_SPEED = 2
"""No clock runs this fast. Old data that is sent again does."""
_LATE_FOR_NS = 3600 * _S
"""A backlog drains sooner."""


class Timing(IntEnum):
    """What a live record's timestamp is worth. A record takes the greatest of its sensors'."""

    OUT_OF_ORDER = 0
    """Newer data has come before it. It may be a repeat."""
    NEWEST = 1
    WRONG = 2
    """The clock is unset, has stopped or has stepped back. The record is dated by its arrival.
    It can raise an alarm; but it could be old, so it clears none and makes nothing `normal`."""


@dataclass(slots=True)
class SenderClock:
    newest_ns: int = 0
    """The latest timestamp so far, but never after its record's arrival."""
    behind: int = 0
    """How many records in a row have been no newer than that, and came at a clock's pace."""
    first_behind_ns: tuple[int, int] = (0, 0)
    """When the first of them was taken, and when it arrived."""
    is_wrong: bool = False
    late_since_ns: int = 0
    """Since this arrival, every record has been too old to be current. Otherwise 0."""

    def check(
        self, taken_ns: int, arrived_ns: int, cadence: Cadence, stated_s: float | None
    ) -> Timing:
        age_ns = arrived_ns - taken_ns
        if age_ns > _UNSET_BEYOND_NS:
            self.is_wrong = True
        elif taken_ns > self.newest_ns:
            self.newest_ns = taken_ns if age_ns > 0 else arrived_ns
            self.behind, self.is_wrong = 0, False
            is_late = age_ns > LEAST_PATIENCE_NS and age_ns > cadence.patience_ns(stated_s)
            self.late_since_ns = (self.late_since_ns or arrived_ns) if is_late else 0
            return Timing.NEWEST
        else:
            first_taken_ns, first_arrived_ns = self.first_behind_ns
            waited_ns = arrived_ns - first_arrived_ns
            if not self.behind or taken_ns - first_taken_ns > _REPLAY_SPEED * waited_ns:
                self.behind, self.first_behind_ns, waited_ns = 0, (taken_ns, arrived_ns), 0
            self.behind += 1
            self.is_wrong = waited_ns >= _STALLED_AFTER_NS and self.behind >= _STALLED_AFTER_RECORDS
        return Timing.WRONG if self.is_wrong else Timing.OUT_OF_ORDER

    def needs_attention(self, heard_ns: int) -> bool:
        return self.is_wrong or 0 < self.late_since_ns <= heard_ns - _LATE_FOR_NS
