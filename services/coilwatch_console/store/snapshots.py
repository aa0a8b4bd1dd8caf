"""Checks a snapshot as it arrives, so that a bad one cannot take its asset's page down."""

from base64 import b64decode

from coilwatch.errors import BadInputError
from coilwatch.features.catalogue import channel_names, spectra
from coilwatch.schema import protobuf
from coilwatch.schema.trends import Snapshot
from coilwatch.signals.windows import Window


def window_of(snapshot: Snapshot) -> Window:
    try:
        window = protobuf.read_window_record(b64decode(snapshot.window_base64))
        measured = {(one.kind, one.channel) for one in spectra(snapshot.indicators)}
        spectra(snapshot.expected)
    except (ValueError, KeyError) as error:
        raise BadInputError(f"the snapshot is damaged: {error}") from error
    if not isinstance(window, Window):
        raise BadInputError("the snapshot holds a reading, not a window")
    for kind in window.signals:
        if not all((kind, name) in measured for name in channel_names(window.capture.source(kind))):
            raise BadInputError(f"the snapshot lacks the indicators of its {kind} signal")
    return window
