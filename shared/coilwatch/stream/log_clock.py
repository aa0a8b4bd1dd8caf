"""The broker's time up to which a partition has been processed, and how far behind that is."""

from collections import deque

from coilwatch.schema.records import BEHIND_AFTER_NS

_S = 10**9
_SLOW_ANSWER_NS = 3 * _S
_RETURN_NS = 20 * _S
"""After an outage, the time that senders get to connect again and empty their spools."""


class LogClock:
    """Continues the last record's append time by our own clock, so a clock's offset does no harm.

    Only time in which the broker was seen to be up, with nothing to read, is counted. Arguments
    are monotonic times, but for `appended_ns`.
    """

    def __init__(self, appended_ns: int, now_ns: int) -> None:
        self._log_time_ns = appended_ns
        self._counted_to_ns = self._answered_ns = self._returned_ns = self._done_ns = now_ns
        self._taken_to = 0
        self._has_reached_an_end = False
        self._ends: deque[tuple[int, int]] = deque()
        """Each end of the log that has not been reached yet, with when it was asked for."""

    @property
    def log_time_ns(self) -> int | None:
        return self._log_time_ns if self._has_reached_an_end else None

    def behind_ns(self, now_ns: int) -> int:
        """Return how long ago the log last ended at an offset that has been processed."""
        return now_ns - self._done_ns

    def take(self, taken_to: int, appended_ns: int, waited_ns: int, now_ns: int) -> None:
        """Note a processed batch, whose last record had waited that long."""
        self._log_time_ns, self._taken_to = appended_ns, taken_to
        self._counted_to_ns = max(self._counted_to_ns, now_ns)
        if not self._has_reached_an_end:
            self._done_ns = now_ns - max(0, waited_ns)
        self._pass_ends()

    def note(self, taken_to: int, lag: int | None, asked_ns: int, answered_ns: int) -> None:
        """Take the broker's answer to how much is left to read, or None if it gave none."""
        if lag is None or answered_ns - self._answered_ns > _SLOW_ANSWER_NS:
            self._counted_to_ns = self._returned_ns = answered_ns + _RETURN_NS
        elif asked_ns > self._counted_to_ns:
            self._log_time_ns += asked_ns - self._counted_to_ns if lag == 0 else 0
            self._counted_to_ns = asked_ns
        self._answered_ns, self._taken_to = answered_ns, max(self._taken_to, taken_to)
        # After a long outage an empty log says nothing of the senders, until they have returned.
        is_returning = asked_ns < self._returned_ns and self.behind_ns(asked_ns) > BEHIND_AFTER_NS
        if lag is not None and not is_returning:
            if lag == 0:
                self._ends.clear()  # they may lie past markers, which are never taken
            self._ends.append((taken_to + lag, asked_ns))
            self._pass_ends()

    def _pass_ends(self) -> None:
        while self._ends and self._ends[0][0] <= self._taken_to:
            _, self._done_ns = self._ends.popleft()
            self._has_reached_an_end = True
