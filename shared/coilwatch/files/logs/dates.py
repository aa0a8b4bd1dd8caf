"""The dates of a log, in any spelling. Day and month are told apart by the whole column."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

from dateutil import parser

from coilwatch.errors import BadInputError

_ORDERS = ("dmy", "mdy", "ymd")
_NUMERIC = re.compile(r"(?:[^\W\d]+\.?,? )?(\d{1,4})(\D{1,2})(\d\d?)\D{1,2}(\d{1,4})\D?")
_OTHER_MONTHS = (
    "januar janv janvier ene enero janeiro gen gennaio januari",
    "februar févr fév février febrero fev fevereiro febbraio februari",
    "mär mrz märz mars marzo março mrt maart",
    "avr avril abr abril aprile",
    "mai mayo maio mag maggio mei",
    "juni juin junio junho giu giugno",
    "juli juil juillet julio julho lug luglio",
    "août ago agosto augustus",
    "septembre septiembre set setembro settembre",
    "okt oktober octobre octubre out outubro ott ottobre",
    "novembre noviembre novembro",
    "dez dezember déc décembre dic diciembre dezembro dicembre",
)


class _Months(parser.parserinfo):
    MONTHS = [  # noqa: RUF012
        (*english, *others.split())  # type: ignore[misc]
        for english, others in zip(parser.parserinfo.MONTHS, _OTHER_MONTHS, strict=True)
    ]
    JUMP = [*parser.parserinfo.JUMP, "de"]  # noqa: RUF012


def is_date(text: str) -> bool:
    return any(_parse(text, order) for order in _ORDERS)


def parse_dates(texts: Sequence[str], order: str | None, where: str) -> list[date | None]:
    """Return None for a text that is no date. Raise if the order of day and month is in doubt."""
    readings = {each: [_parse(text, each) for text in texts] for each in _ORDERS}
    counts = {each: sum(map(bool, dates)) for each, dates in readings.items()}
    fitting = [each for each in _ORDERS if counts[each] == max(counts.values())]
    chosen = order or fitting[0]
    for at, text in enumerate(texts):
        if not readings[chosen][at] and any(dates[at] for dates in readings.values()):
            cause = f"--date-order {order}" if order else "the order of its other dates"
            raise BadInputError(f"{where}: the date {text} does not fit {cause}")
    if order or not counts[chosen]:
        return readings[chosen]
    if "ymd" in fitting:
        # With two-digit years, taking the day for the year scatters a few days over decades.
        spans = {each: _span_days(readings[each]) for each in fitting}
        fitting = [each for each in fitting if spans[each] < min(spans.values()) + 365]
    for at, text in enumerate(texts):
        meanings = {readings[each][at]: each for each in reversed(fitting)}
        if len(meanings) > 1:
            ways = [f"--date-order {each} for {day:%d %B %Y}" for day, each in meanings.items()]
            raise BadInputError(
                f"{where}: the date {text} is ambiguous. Pass {', or '.join(ways)}."
            )
    return readings[fitting[0]]


def _parse(text: str, order: str) -> date | None:
    with suppress(ValueError, OverflowError):
        if (numeric := _NUMERIC.fullmatch(text)) is None:
            return _parse_words(text)
        first, mark, second, third = numeric.groups()
        if len(first) == 4:
            order = "ymd"
        elif mark == "." and len(third) == 4:  # no country writes the month first with points
            order = "dmy"
        parts = dict(zip(order, (first, second, third), strict=True))
        if len(parts["y"]) in (2, 4):
            year = parser.parserinfo().convertyear(int(parts["y"]))
            return date(year, int(parts["m"]), int(parts["d"]))
    return None


def _parse_words(text: str) -> date | None:
    """dateutil fills in what a text lacks, so a whole date is one that two defaults agree on."""
    if not re.search(r"[^\W\d]|^\d{8}$", text):
        return None
    one, other = (
        parser.parse(text, _Months(), default=datetime(n, n, n)).date()  # noqa: DTZ001
        for n in (1, 3)
    )
    return one if one == other else None


def _span_days(dates: list[date | None]) -> int:
    known = list(filter(None, dates))
    return (max(known) - min(known)).days
