"""The broker's time at the end of a partition, where no record tells it."""

_S = 10**9
_SLOW_ANSWER_NS = 3 * _S
_RETURN_NS = 20 * _S
"""After an outage, the time that senders get to connect again and empty their spools."""


class Silence:
    """Continues the last record's append time by our own clock, so an offset does no harm.

    Only time in which the broker was seen to be up, with nothing to read, is counted. All other
    arguments are monotonic times.
    """

    def __init__(self, appended_ns: int, now_ns: int) -> None:
        self.log_time_ns = appended_ns
        self._counted_to_ns = self._answered_ns = now_ns

    def break_at(self, appended_ns: int, now_ns: int) -> None:
        self.log_time_ns = appended_ns
        self._counted_to_ns = max(self._counted_to_ns, now_ns)

    def note(self, lag: int | None, asked_ns: int, answered_ns: int) -> None:
        """Take the broker's answer to how much is left to read, or None if it gave none."""
        if lag is None or answered_ns - self._answered_ns > _SLOW_ANSWER_NS:
            self._counted_to_ns = answered_ns + _RETURN_NS
        elif asked_ns > self._counted_to_ns:
            self.log_time_ns += asked_ns - self._counted_to_ns if lag == 0 else 0
            self._counted_to_ns = asked_ns
        self._answered_ns = answered_ns
