"""Checks a snapshot as it arrives, so that a bad one cannot take its asset's page down."""

from base64 import b64decode
from collections.abc import Iterable

from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import channel_names
from coilwatch.schema import protobuf
from coilwatch.schema.trends import Snapshot
from coilwatch.signals.sources import Source
from coilwatch.signals.windows import Window


def window_of(snapshot: Snapshot) -> Window:
    try:
        window = protobuf.read_window_record(b64decode(snapshot.window_base64))
    except ValueError as error:
        raise BadInputError(f"the snapshot is damaged: {error}") from error
    if not isinstance(window, Window):
        raise BadInputError("the snapshot holds a reading, not a window")
    return window


def sources_of(newest_first: Iterable[Snapshot]) -> list[Source]:
    """Return an asset's sources, which say what units its indicators are in."""
    found: dict[object, Source] = {}
    for snapshot in newest_first:
        for source in window_of(snapshot).capture.sources:
            found.setdefault((source.kind, channel_names(source)), source)
    return list(found.values())
