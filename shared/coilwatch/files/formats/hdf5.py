"""HDF5, which also carries MATLAB 7.3 and netCDF-4. Links to other files are never followed."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from math import prod
from typing import Any

from numpy.typing import NDArray

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Contents
from coilwatch.files.formats.arrays import (
    Array,
    Attributes,
    Index,
    as_attribute,
    inherit,
    is_only_settings,
    streams_of,
)
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions
from coilwatch.files.unpacking import check_unpacked_size

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MOST_OBJECTS = 10_000
_LONGEST_TEXT = 200


def is_hdf5(file: InputFile) -> bool:
    """MATLAB puts 512 bytes of its own before the signature."""
    return file.start.startswith(_SIGNATURE) or file.start.startswith(_SIGNATURE, 512)


def read_hdf5(file: InputFile, options: ReadOptions) -> Contents:
    with _opened(file) as root:
        arrays = list(_arrays_in(file, root, {}, {root.id}))
    packed = sum(prod(array.shape) * array.dtype.itemsize for array in arrays)
    if packed > file.path.stat().st_size:
        check_unpacked_size(file, packed)
    form = "MAT" if file.start.startswith(b"MATLAB") else "HDF5"
    return Contents(form, streams_of(file, arrays, options))


@contextmanager
def _opened(file: InputFile) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(file.path, "r", locking=False) as root:
            yield root
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise BadInputError(
            f"{file} is cut short or damaged ({error!s:.200}). Save it again."
        ) from error


def _arrays_in(file: InputFile, group: Any, outer: Attributes, seen: set[Any]) -> Iterator[Array]:
    import h5py

    members = {name: each for name, each in _members(group).items() if each.id not in seen}
    seen.update(each.id for each in members.values())
    if len(seen) > _MOST_OBJECTS:
        raise BadInputError(f"{file} has over {_MOST_OBJECTS} objects. Save one recording.")
    datasets = {name: each for name, each in members.items() if isinstance(each, h5py.Dataset)}
    single = {name: _single_value(each) for name, each in datasets.items() if _is_single(each)}
    attributes = inherit(_attributes(group) | single, outer)
    for inner in members.values():
        if isinstance(inner, h5py.Group) and is_only_settings((held := _members(inner)).values()):
            values = {name: _single_value(each) for name, each in held.items() if _is_single(each)}
            attributes = inherit(attributes, _attributes(inner) | values)
    for name, member in members.items():
        if isinstance(member, h5py.Group):
            yield from _arrays_in(file, member, attributes, seen)
        elif name in datasets and name not in single:
            own = inherit(_attributes(member), attributes)
            yield from (_array(file, member, key, own) for key in member.dtype.names or [None])


def _members(group: Any) -> dict[str, Any]:
    """Return the groups, and the data sets whose values are in this file."""
    import h5py

    # MATLAB keeps the parts of cells and objects under `#refs#`.
    names = (name for name in islice(group, _MOST_OBJECTS) if str(name)[0] != "#")
    linked = {n: group[n] for n in names if isinstance(group.get(n, getlink=True), h5py.HardLink)}
    return {
        str(name): each
        for name, each in linked.items()
        if isinstance(each, h5py.Group)
        or (isinstance(each, h5py.Dataset) and each.size and not (each.external or each.is_virtual))
    }


def _array(file: InputFile, dataset: Any, key: str | None, attributes: Attributes) -> Array:
    path = dataset.name

    def fetch(index: Index) -> NDArray[Any]:
        with _opened(file) as root:
            values: NDArray[Any] = (root[path].fields(key) if key else root[path])[index]
        return values

    name = f"{path}/{key or ''}".strip("/")
    dtype = dataset.dtype[key] if key else dataset.dtype
    return Array(name, dataset.shape, dtype, fetch, attributes, max(dataset.chunks or [0]))


def _attributes(member: Any) -> dict[str, object]:
    return {str(key): as_attribute(value) for key, value in member.attrs.items()}


def _is_matlab_text(dataset: Any) -> bool:
    return _attributes(dataset).get("MATLAB_class") == "char" and dataset.size <= _LONGEST_TEXT


def _is_single(dataset: Any) -> bool:
    return dataset.nbytes <= 8 * _LONGEST_TEXT and (dataset.size == 1 or _is_matlab_text(dataset))


def _single_value(dataset: Any) -> object:
    if _is_matlab_text(dataset):
        return "".join(map(chr, dataset[()].ravel()))
    return as_attribute(dataset[()])
