"""What is kept while an asset's history is imported, apart from all that is live."""

from bisect import bisect_right
from math import inf

from pydantic import Field

from coilwatch.schema.documents import Document
from coilwatch_alerting.rules.readings import RecentReadings

_JOINS_WITHIN_NS = 3600 * 10**9
_SPANS = 256
_SERIES = 256


class History(Document):
    revision: int = 0
    readings: RecentReadings = Field(default_factory=RecentReadings)
    spans_ns: dict[str, list[list[int]]] = Field(default_factory=dict)
    """By layout or sensor: the first and last time of each run of imported records, in order.

    A span or a series that is dropped at the limit only lets a second import count again.
    """

    def admit(self, series: str, time_ns: int) -> bool:
        """Note a record's time, and tell whether it lies outside all that was imported before."""
        if (spans := self.spans_ns.get(series)) is None:
            spans = self.spans_ns[series] = []
            if len(self.spans_ns) > _SERIES:
                oldest = next(iter(self.spans_ns))
                del self.spans_ns[oldest]
                self.readings.forget(oldest)
        after = bisect_right(spans, time_ns, key=lambda span: span[0])
        gap_ns = time_ns - spans[after - 1][1] if after else inf
        if gap_ns <= 0:
            return False
        if gap_ns <= _JOINS_WITHIN_NS:
            spans[after - 1][1] = time_ns
        else:
            spans.insert(after, [time_ns, time_ns])
            if len(spans) > _SPANS:
                spans.remove(min(spans, key=lambda span: span[1] - span[0]))
        return True
