"""Named arrays as streams, whether they come from NumPy, MAT or HDF5 files or from Python."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Stream
from coilwatch.files.formats.delimited.headings import is_time_name, split_unit
from coilwatch.files.formats.delimited.table_layout import MAX_COLUMNS
from coilwatch.files.formats.delimited.time_columns import HEAD_ROWS, find_roles, to_stream
from coilwatch.files.formats.paging import Page, paged
from coilwatch.files.formats.settings import as_settings, stated_rate, stated_unit
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.files.units import seconds_in
from coilwatch.signals.sources import Channel

Attributes = Mapping[str, object]
Index = tuple[slice, ...]

_PAGE_VALUES = 1 << 18
_LEAST_SAMPLES = 32
"""Beside longer arrays, a shorter one is a setting, such as a gain for each channel."""
_CALIBRATION = re.compile(
    r"scale|scaling|gain|sensitivity|calibration\w*|conversion|multiplier|slope", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Array:
    """Time runs along its longest side."""

    name: str
    """With its groups, such as `run/core`."""
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fetch: Callable[[Index], NDArray[Any]]
    attributes: Attributes = field(default_factory=dict)
    """Its own, and then those of the groups around it."""
    chunk_length: int = 0
    """Samples that are compressed together, so that any of them costs as much as all."""

    @property
    def length(self) -> int:
        return max(self.shape, default=1)

    @property
    def width(self) -> int:
        """The number of channels, or 0 for what is no table of real numbers."""
        sides = sorted(side for side in self.shape if side != 1)
        if self.dtype.kind not in "iuf" or not 1 <= len(sides) <= 2 or not sides[0]:
            return 0
        width = sides[0] if len(sides) == 2 else 1
        return width if width <= MAX_COLUMNS else 0

    def read(self, start: int, end: int) -> Page:
        along = max(range(len(self.shape)), key=lambda axis: (self.shape[axis], axis))
        values = self.fetch((*[slice(None)] * along, slice(start, end)))
        with np.errstate(all="ignore"):
            page = np.moveaxis(values, along, -1).astype(np.float64).reshape(self.width, -1)
            # These three are named by the CF conventions, which netCDF and many HDF5 files follow.
            page[page == self._number("_FillValue", np.nan)] = np.nan
            return page * self._number("scale_factor", 1) + self._number("add_offset", 0)

    def _number(self, key: str, default: float) -> float:
        value = self.attributes.get(key)
        return value if isinstance(value, int | float) else default


def arrays_of(name: str, load: Callable[[], NDArray[Any]], attributes: Attributes) -> list[Array]:
    """Return an array that is in memory or mapped, or each of its named fields."""
    values = load()
    if not values.dtype.names:
        return [Array(name, values.shape, values.dtype, lambda index: load()[index], attributes)]

    def field_of(key: str) -> list[Array]:
        return arrays_of(f"{name}/{key}".lstrip("/"), lambda: load()[key], attributes)

    return [array for key in values.dtype.names for array in field_of(key)]


def arrays_in(
    variables: Mapping[str, Any], group: str = "", outer: Attributes | None = None
) -> list[Array]:
    """Return the arrays among nested variables. Single values are their neighbours' attributes."""
    values = {name: value for name, value in variables.items() if not isinstance(value, Mapping)}
    many = {name: v for name, v in values.items() if isinstance(as_attribute(v), np.ndarray)}
    single = {name: as_attribute(value) for name, value in values.items() if name not in many}
    for inner in variables.values():
        if isinstance(inner, Mapping) and is_only_settings(inner.values()):
            single = {key: as_attribute(value) for key, value in inner.items()} | single
    attributes = inherit(single, outer or {})
    arrays = []
    for name, value in variables.items():
        if isinstance(value, Mapping):
            arrays += arrays_in(value, f"{group}{name}/", attributes)
        elif name in many:
            arrays += arrays_of(group + name, value.view, attributes)
    return arrays


def as_attribute(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    elif isinstance(value, np.ndarray) and value.dtype.kind in "SUO" and value.size <= MAX_COLUMNS:
        texts = [as_attribute(each) for each in value.ravel().tolist()]
        return texts if all(isinstance(text, str) for text in texts) else value
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def is_only_settings(members: Iterable[Any]) -> bool:
    """Tell a group such as `meta`, which holds no waveform and so describes its neighbours."""
    return all(
        getattr(each, "size", 1) < _LEAST_SAMPLES and not isinstance(each, Mapping)
        for each in members
    )


def inherit(own: Attributes, outer: Attributes) -> Attributes:
    return {**own, **{key: value for key, value in outer.items() if key not in own}}


def streams_of(
    file: InputFile, arrays: Sequence[Array], options: ReadOptions
) -> tuple[Stream, ...]:
    """Join the arrays of one length and rate, among which one may hold their times."""
    kept = _waveforms(file, arrays)
    names = Counter(PurePosixPath(array.name).name for array in kept)
    repeats = len(names) < len(kept)
    rates = {array: stated_rate(as_settings(array.attributes)) for array in kept}
    alike: dict[tuple[object, ...], list[Array]] = {}
    for array in kept:
        as_long = {rates[other] for other in kept if other.length == array.length} - {None}
        rates[array] = rates[array] or (as_long.pop() if len(as_long) == 1 else None)
        group = PurePosixPath(array.name).parent if repeats else None
        alike.setdefault((group, array.length, rates[array]), []).append(array)
    return tuple(_stream(file, group, rates[group[0]], options) for group in alike.values())


def _waveforms(file: InputFile, arrays: Sequence[Array]) -> list[Array]:
    tables = [array for array in arrays if array.width]
    if arrays and not tables:
        raise BadInputError(
            f"{file} holds {arrays[0].dtype} in the shape {arrays[0].shape}. A recording is real "
            f"numbers in one or two dimensions, with up to {MAX_COLUMNS} channels."
        )
    kept = [array for array in tables if array.length >= _LEAST_SAMPLES] or tables
    if sum(array.width for array in kept) > MAX_COLUMNS:
        raise BadInputError(
            f"{file} holds over {MAX_COLUMNS} channels. Save those of one recording."
        )
    file.leave_out([array.name for array in arrays if array not in kept], "it is no waveform")
    for key in {key for array in kept for key in array.attributes if _CALIBRATION.fullmatch(key)}:
        file.warn(f"{file} has the setting {key!r}, which is not applied. --scale multiplies.")
    return kept


def _stream(
    file: InputFile, arrays: list[Array], stated_hz: float | None, options: ReadOptions
) -> Stream:
    def read_directly(start: int, end: int) -> Page:
        return np.concatenate([array.read(start, end) for array in arrays])

    channels, length = [each for array in arrays for each in _channels(array)], arrays[0].length
    read: Callable[[int, int], Page] = read_directly
    if chunk_length := max(array.chunk_length for array in arrays):
        edges = [*range(0, length, max(chunk_length, _PAGE_VALUES // len(channels))), length]
        read = paged(edges, lambda number: read_directly(edges[number], edges[number + 1]))
    roles = find_roles(file, channels, read(0, min(length, HEAD_ROWS)), options.time_column)
    return to_stream(file, channels, roles, (length, read), stated_hz, options.rate_hz)


def _channels(array: Array) -> list[Channel]:
    named = split_unit(PurePosixPath(array.name).name)
    channels = []
    for row in range(array.width):
        stated = stated_unit(array.attributes, row)
        # A unit that is stated for the whole file is that of its signals.
        if (is_time_name(named.name) or named.name == "t") and not seconds_in(stated):
            stated = ""
        name = f"{named.name} {row + 1}" if named.name and array.width > 1 else named.name
        channels.append(Channel(name, named.unit or stated))
    return channels
