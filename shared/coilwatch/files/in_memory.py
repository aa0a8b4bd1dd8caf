"""An array, a dict of arrays or a DataFrame as a recording, by the rules for files."""

from pathlib import Path
from typing import Any

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.formats.arrays import arrays_in, arrays_of, streams_of
from coilwatch.files.formats.detection import apply_options
from coilwatch.files.input_file import InputFile
from coilwatch.files.opening import assemble
from coilwatch.files.options import ReadOptions
from coilwatch.signals.recording import Recording


def recording_of(values: Any, options: ReadOptions) -> Recording:
    """The values are copied, so that the caller may fill the same buffer again."""
    named = InputFile("the array", Path("array"))
    try:
        if hasattr(values, "columns") or isinstance(values, dict):
            names = getattr(values, "columns", values)
            arrays = arrays_in({str(name): _numbers(values[name]) for name in names})
        else:
            arrays = arrays_of("", np.array(values).view, {})
    except ValueError as error:
        raise BadInputError(f"{named} is no table of numbers: {error}") from error
    contents = Contents("array", streams_of(named, arrays, options))
    return assemble(named, [(named, apply_options(named, contents, options), options)], options)


def _numbers(column: Any) -> Any:
    values = np.array(column)
    if values.dtype.kind in "mM" and values.size:
        return (values - values[0]) / np.timedelta64(1, "s")
    return values
