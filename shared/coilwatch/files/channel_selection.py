"""Decides which of a file's channels are which kind of signal."""

from collections.abc import Set

from coilwatch.errors import BadInputError
from coilwatch.files.channel_names import evident_kind, kind_named, likely_kind, phase_of
from coilwatch.files.contents import Column, Contents
from coilwatch.files.formats.delimited.headings import split_unit
from coilwatch.files.input_file import InputFile
from coilwatch.files.options import ReadOptions, Signal
from coilwatch.files.units import plain
from coilwatch.signals.sources import Kind

_LISTED = 12
_PHASES = 3


def select(file: InputFile, contents: Contents, options: ReadOptions) -> dict[Kind, list[Column]]:
    columns = contents.columns
    if contents.kind and options.signals in ((), (Signal(contents.kind),)):
        return {contents.kind: columns}
    signals = options.signals or tuple(map(Signal, _kinds_in(file, contents, options)))
    if contents.kind and signals[0].kind is not contents.kind and not signals[0].channels:
        file.warn(f"{file} says that it holds {contents.kind}; reading it as --signal says")
    chosen: dict[Kind, list[Column]] = {}
    for signal in signals:
        named = [_find(file, columns, name) for name in signal.channels]
        chosen.setdefault(signal.kind, []).extend(named)
    taken = [column for named in chosen.values() for column in named]
    if twice := [column for column in taken if taken.count(column) > 1]:
        raise BadInputError(f"--signal names channel {twice[0].name} of {file} twice")
    free = [column for column in columns if column not in taken]
    open_kinds = [kind for kind, named in chosen.items() if not named]
    for kind in open_kinds:
        found = _of_kind(file, free, kind, open_kinds)
        chosen[kind] = _phase_currents(found) if kind is Kind.CURRENT else found
    used = {column for named in chosen.values() for column in named}
    left_out = [
        column for column in free if column not in used and not evident_kind(column.channel)
    ]
    if open_kinds and left_out:
        file.warn(f"{file}: leaving out {_list(left_out)}. --signal chooses the channels.")
    return chosen


def kind_shown(column: Column, options: ReadOptions) -> Kind | None:
    """Return the kind that a channel seems to be by itself."""
    evident, likely = evident_kind(column.channel), likely_kind(column.channel)
    # Both microphones give pascals, and only a fast one can be hearing ultrasound.
    is_slow = (column.stream.rate_hz or 0) < Kind.ULTRASOUND.definition.least_rate_hz
    is_audible = likely is Kind.SOUND and is_slow and not options.heterodyned
    return likely if is_audible else evident or likely


def _kinds_in(file: InputFile, contents: Contents, options: ReadOptions) -> list[Kind]:
    """Return the kinds to read where no flag says, by the surest sign that there is.

    Sound and current come last: a file of currents may be meant for a model of flux.
    """
    shown = {column: kind_shown(column, options) for column in contents.columns}
    evident = {kind for column, kind in shown.items() if evident_kind(column.channel)}
    likely = {*shown.values(), kind_named(file.path.stem, loosely=True), contents.likely_kind}
    expected = set(options.fallback_kinds)
    signs: list[Set[Kind | None]] = [
        evident and evident | (expected & set(shown.values())),
        {kind_named(file.path.stem)},
        {Kind.ULTRASOUND} if options.heterodyned else set(),
        expected if len(expected) == 1 else set(),
        likely,
    ]
    for sign in signs:
        if kinds := [kind for kind in Kind if kind in sign]:
            return kinds
    flags = [f"--signal {kind}" for kind in Kind]
    raise BadInputError(
        f"{file} does not say what it measures. Pass {', '.join(flags[:-1])} or {flags[-1]}."
    )


def _of_kind(file: InputFile, free: list[Column], kind: Kind, asked: list[Kind]) -> list[Column]:
    """Return the channels that `--signal KIND` means when it lists none."""

    def claimed_by(column: Column) -> Kind | None:
        likely = likely_kind(column.channel)
        return likely if likely in asked else evident_kind(column.channel)

    if claimed := [column for column in free if claimed_by(column) is kind]:
        return claimed
    unnamed = [c for c in free if claimed_by(c) not in asked and not kind_named(c.channel.name)]
    in_its_unit = [c for c in unnamed if plain(c.channel.unit) in kind.definition.unit_factors]
    if in_its_unit and not kind.definition.evident_units:
        return in_its_unit
    unsorted = [column for column in free if not claimed_by(column)]
    if len(asked) == 1 and len({plain(column.channel.unit) for column in unsorted}) == 1:
        return unsorted
    raise BadInputError(
        f"{file} does not say which channels are {kind}. Pass --signal {kind}=CHANNELS, by name "
        f"or number, from: {_list(free) or 'none that is not taken'}."
    )


def _phase_currents(columns: list[Column]) -> list[Column]:
    """Return the first three phases. A relay also records the neutral, and the other winding."""
    phased = [column for column in columns if phase_of(column.channel)]
    first = columns[:_PHASES]
    is_set = len({phase_of(column.channel) for column in phased[:_PHASES]}) == _PHASES
    return phased[:_PHASES] if is_set else first


def _find(file: InputFile, columns: list[Column], name: str) -> Column:
    exact = [column for column in columns if column.channel.name == name]
    alike = [column for column in columns if column.channel.name.casefold() == name.casefold()]
    numbered = [column for column in columns if str(column.number) == name]
    with_unit = [column for column in columns if column.channel == split_unit(name)]
    found = exact or alike or numbered or with_unit
    if not found:
        raise BadInputError(f"{file} has no channel {name!r}. It has: {_list(columns)}.")
    if len(found) > 1:
        raise BadInputError(
            f"{file} has {len(found)} channels named {name!r}. Give --signal the number of one: "
            f"{_list(found)}."
        )
    return found[0]


def _list(columns: list[Column]) -> str:
    def describe(column: Column) -> str:
        unit = column.channel.unit and f"({column.channel.unit})"
        return " ".join(filter(None, [str(column.number), column.channel.name, unit]))

    more = f" and {len(columns) - _LISTED} more" if len(columns) > _LISTED else ""
    return ", ".join(map(describe, columns[:_LISTED])) + more
