"""A client's place among the fleet's alerts, which holds on any replica and after any restart.

A cursor is the next offset of each partition of the alerts topic. It also names one alert and its
partition, by which it is told from a cursor of other topics, such as those before a restore.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from coilwatch.schema.alarms import Alert
from coilwatch.signals.captures import stable_id
from coilwatch_console.store.read_model import ReadModel

_BEYOND_ANY_OFFSET = 2**62


@dataclass(frozen=True)
class StreamPlace:
    offsets: tuple[int, ...]
    """By partition: of the last alert that was passed, or -1."""
    anchor: tuple[int, str] | None = None
    """A partition, and a digest of the id of the alert at its offset."""

    @classmethod
    def parse(cls, cursor: str) -> "StreamPlace":
        """The text must fit the pattern of `bodies.Cursor`."""
        offsets, *anchor = cursor.split("-")
        return cls(
            tuple(int(offset) - 1 for offset in offsets.split(".")),
            (int(anchor[0]), anchor[1]) if anchor else None,
        )

    def __str__(self) -> str:
        offsets = ".".join(str(offset + 1) for offset in self.offsets)
        return "-".join([offsets, *map(str, self.anchor or ())])

    def after(self, partition: int, offset: int, alert: Alert) -> "StreamPlace":
        offsets = *self.offsets[:partition], offset, *self.offsets[partition + 1 :]
        return StreamPlace(offsets, (partition, stable_id(alert.id)))


def newest_place(view: ReadModel, partitions: int) -> tuple[StreamPlace, list[Alert]]:
    """Return the place after every alert that is stored, and the last alert of each partition."""
    ends = view.database.alarms.alert_ends(partitions)
    last = [(n, alert) for n in range(partitions) if (alert := _alert_at(view, ends, n))]
    place = StreamPlace(tuple(ends))
    if last:
        partition, alert = max(last, key=lambda pair: pair[1].time)
        place = place.after(partition, ends[partition], alert)
    return place, [alert for _, alert in last]


def is_known(view: ReadModel, partitions: int, place: StreamPlace) -> bool:
    """Tell whether the place is one in these topics, whose alert is still kept."""
    if len(place.offsets) != partitions:
        return False
    if place.anchor is None:
        return max(place.offsets) < 0
    partition, digest = place.anchor
    alert = _alert_at(view, place.offsets, partition) if partition < partitions else None
    return alert is not None and stable_id(alert.id) == digest


def _alert_at(view: ReadModel, offsets: Sequence[int], partition: int) -> Alert | None:
    just_before = [o - 1 if n == partition else _BEYOND_ANY_OFFSET for n, o in enumerate(offsets)]
    found = view.database.alarms.alerts_after(just_before, 1)
    return found[0][2] if found and found[0][1] == offsets[partition] else None
