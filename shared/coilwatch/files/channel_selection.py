"""Decides which of a file's channels are which kind of signal."""

import logging
import re
from pathlib import Path

from coilwatch.errors import BadInputError
from coilwatch.files.contents import Column, Contents
from coilwatch.files.formats.delimited.headings import split_unit
from coilwatch.files.options import ReadOptions, Signal
from coilwatch.files.units import kind_of_unit, plain
from coilwatch.signals.sources import Kind

log = logging.getLogger(__name__)

_LISTED = 12


def kind_named(name: str) -> Kind | None:
    """Return the kind that is a word of `name`, if there is just one."""
    words = re.findall("[a-z]+", name.lower())
    kinds = [kind for kind in Kind if kind in words]
    return kinds[0] if len(kinds) == 1 else None


def select(path: Path, contents: Contents, options: ReadOptions) -> dict[Kind, list[Column]]:
    columns = contents.columns
    if contents.kind and options.signals in ((), (Signal(contents.kind),)):
        return {contents.kind: columns}
    signals = options.signals or _evident_signals(path, contents, options)
    if contents.kind and signals[0].kind is not contents.kind and not signals[0].channels:
        log.warning("%s says that it holds %s; reading it as --signal says", path, contents.kind)
    chosen: dict[Kind, list[Column]] = {}
    for signal in signals:
        named = [_find(path, columns, name) for name in signal.channels]
        chosen.setdefault(signal.kind, []).extend(named)
    taken = [column for named in chosen.values() for column in named]
    if twice := [column for column in taken if taken.count(column) > 1]:
        raise BadInputError(f"--signal names channel {twice[0].name} of {path} twice")
    free = [column for column in columns if column not in taken]
    open_kinds = [kind for kind, named in chosen.items() if not named]
    for kind in open_kinds:
        chosen[kind] = _of_kind(path, free, kind, alone=len(open_kinds) == 1)
    used = {column for named in chosen.values() for column in named}
    left_out = [column for column in free if column not in used and not evident_kind(column)]
    if open_kinds and left_out:
        log.warning("%s: leaving out %s. --signal chooses the channels.", path, _list(left_out))
    return chosen


def evident_kind(column: Column) -> Kind | None:
    return kind_named(column.channel.name) or kind_of_unit(column.channel.unit)


def _evident_signals(path: Path, contents: Contents, options: ReadOptions) -> tuple[Signal, ...]:
    evident = {evident_kind(column) for column in contents.columns}
    if kinds := [kind for kind in Kind if kind in evident]:
        return tuple(map(Signal, kinds))
    if kind := kind_named(path.stem):
        return (Signal(kind),)
    if options.heterodyned:
        return (Signal(Kind.ULTRASOUND),)
    if len(options.fallback_kinds) == 1:
        return (Signal(options.fallback_kinds[0]),)
    raise BadInputError(
        f"{path} does not say what it measures. Pass --signal flux, --signal vibration or "
        "--signal ultrasound."
    )


def _of_kind(path: Path, free: list[Column], kind: Kind, alone: bool) -> list[Column]:
    """Return the channels that `--signal KIND` means when it lists none."""
    if evident := [column for column in free if evident_kind(column) is kind]:
        return evident
    unsorted = [column for column in free if not evident_kind(column)]
    if alone and len({plain(column.channel.unit) for column in unsorted}) == 1:
        return unsorted
    raise BadInputError(
        f"{path} does not say which channels are {kind}. Pass --signal {kind}=CHANNELS, by name "
        f"or number, from: {_list(free) or 'none that is not taken'}."
    )


def _find(path: Path, columns: list[Column], name: str) -> Column:
    exact = [column for column in columns if column.channel.name == name]
    alike = [column for column in columns if column.channel.name.casefold() == name.casefold()]
    numbered = [column for column in columns if str(column.number) == name]
    with_unit = [column for column in columns if column.channel == split_unit(name)]
    found = exact or alike or numbered or with_unit
    if not found:
        raise BadInputError(f"{path} has no channel {name!r}. It has: {_list(columns)}.")
    if len(found) > 1:
        raise BadInputError(
            f"{path} has {len(found)} channels named {name!r}. Give --signal the number of one: "
            f"{_list(found)}."
        )
    return found[0]


def _list(columns: list[Column]) -> str:
    def describe(column: Column) -> str:
        unit = column.channel.unit and f"({column.channel.unit})"
        return " ".join(filter(None, [str(column.number), column.channel.name, unit]))

    more = f" and {len(columns) - _LISTED} more" if len(columns) > _LISTED else ""
    return ", ".join(map(describe, columns[:_LISTED])) + more
