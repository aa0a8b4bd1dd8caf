"""Users' files: recordings as instruments write them, and the manifests that list them."""

from coilwatch.files.formats.own_wav import write_recording
from coilwatch.files.manifest import Entry, read_manifest, write_manifest
from coilwatch.files.opening import open_recording
from coilwatch.files.options import ReadOptions, Signal

__all__ = [
    "Entry",
    "ReadOptions",
    "Signal",
    "open_recording",
    "read_manifest",
    "write_manifest",
    "write_recording",
]
