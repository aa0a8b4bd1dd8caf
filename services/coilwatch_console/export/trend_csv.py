"""An asset's hourly means as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from math import isnan

from coilwatch.files.sheet import as_text
from coilwatch.indicator_words import words_of
from coilwatch.signals.sources import Source
from coilwatch_console.store.trend_table import OF_BASELINE, Hours

ISO_TIME = "%Y-%m-%dT%H:%M:%SZ"
SPREADSHEET_TIME = "%Y-%m-%d %H:%M:%S"
"""A spreadsheet takes a time with a T or a Z for text."""


def csv_lines(asset: str, hours: Hours, sources: Sequence[Source], time_form: str) -> Iterator[str]:
    """Yield a heading, then a row for each hour with a column for each series."""
    units = (words_of(name.removeprefix(OF_BASELINE), sources).unit for name in hours.names)
    titles = (
        f"{n} [{u}]" if "/" in n and u else n for n, u in zip(hours.names, units, strict=True)
    )
    yield _texts(["asset", "hour_utc", *titles]) + "\n"
    named = _texts([asset])
    for time_s, means in zip(hours.times_s.tolist(), hours.means, strict=True):
        cells = ("" if isnan(mean) else f"{mean:.6g}" for mean in means.tolist())
        hour = datetime.fromtimestamp(time_s, UTC).strftime(time_form)
        yield ",".join([named, hour, *cells]) + "\n"


def _texts(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(map(as_text, cells))
    return line.getvalue()
