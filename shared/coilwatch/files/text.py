"""Samples in delimited text."""

from pathlib import Path

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents, Stream
from coilwatch.sources import Channel


def read_text(path: Path, rate_hz: float | None) -> Contents:
    lines = path.read_text("utf-8-sig", "replace").splitlines() or [""]
    names = lines.pop(0).split(",") if lines[0][:1].isalpha() else []
    try:
        table = np.loadtxt(lines, delimiter=",", ndmin=2).T
    except ValueError as error:
        raise BadInputError(f"{path} is no table of numbers: {error}") from error
    if names and names[0].lower().startswith("time"):
        rate_hz = (table.shape[1] - 1) / (table[0, -1] - table[0, 0])
        names, table = names[1:], table[1:]
    values = table.astype(np.float32)
    channels = tuple(Channel(name.strip()) for name in names or [""] * len(values))
    stream = Stream(channels, rate_hz, values.shape[1], lambda start, end: values[:, start:end])
    return Contents("text", (stream,))
