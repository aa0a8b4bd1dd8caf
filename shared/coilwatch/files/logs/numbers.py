"""A column's cells as numbers."""

import re
from collections.abc import Sequence
from math import nan

import numpy as np

from coilwatch.files.formats.delimited.cells import to_number
from coilwatch.files.logs.columns import Values

_PAIRS = (
    "on/off true/false yes/no run/stop running/stopped lead/lag leading/lagging "
    "ein/aus an/aus wahr/falsch ja/nein marche/arrêt vrai/faux oui/non aan/uit waar/onwaar "
    "encendido/apagado verdadero/falso ligado/desligado verdadeiro/falso acceso/spento vero/falso"
)
"""A spreadsheet writes true and false in its own language."""
_STATES = {word: 1.0 - at for pair in _PAIRS.split() for at, word in enumerate(pair.split("/"))}
_WITH_UNIT = re.compile(r"(?<=\d)\s*(%|[°º]\s?[CF]|k?[AV]|C)$")
_NEGATIVE = re.compile(r"\([\d.,]+\)|[\d.,]+-|\N{EN DASH}[\d.,]+")
"""As a spreadsheet's accounting format, SAP and a word processor write it."""
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMALS = re.compile(r".*([.,])\d+")


def to_values(cells: Sequence[str], delimiter: str) -> tuple[Values, str]:
    """Return the values, with NaN for text such as `Bad`, and any unit written after them."""
    unit, texts = "", {}
    for cell in set(cells):
        if written := _WITH_UNIT.search(cell):
            unit = written[1]
        text = cell[: written.start()] if written else cell
        texts[cell] = "-" + text.strip("()-\N{EN DASH}") if _NEGATIVE.fullmatch(text) else text
    grouping = _thousands_mark(list(texts.values()), delimiter) if delimiter else ""
    numbers = {}
    for cell, text in texts.items():
        number = to_number(text.replace(grouping, ""))
        numbers[cell] = _STATES.get(text.casefold(), nan) if number is None else number
    return np.fromiter(map(numbers.__getitem__, cells), float, len(cells)), unit


def _thousands_mark(texts: list[str], delimiter: str) -> str:
    """Tell from the rest of the column whether the mark in `1,673` or `1.673` groups thousands."""
    doubtful, decimal, has_whole = set(), set(), False
    for text in texts:
        if mark := _THOUSANDS_OR_DECIMALS.fullmatch(text):
            doubtful.add(mark[1])
        elif mark := _DECIMALS.fullmatch(text):
            decimal.add(mark[1])
        else:
            has_whole |= text.isdigit() and len(text) == 3
    for candidate in doubtful - decimal:
        if decimal or has_whole or candidate == delimiter:
            return candidate
    return ""
