"""Refuses a log that is being read wrongly: in another unit or rating, or without its windings.

A live log is not checked so: there, a winding that reads 200 may be burning.
"""

from collections.abc import Sequence

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.logs.joining import Log
from coilwatch.files.logs.options import LogOptions, LogQuantity
from coilwatch.files.logs.reader import LogFile
from coilwatch.signals.readings import MAX_PER_UNIT

_NOT_CELSIUS = {LogQuantity.AMBIENT: (55, 200), LogQuantity.TEMPERATURE: (150, 400)}
"""No unit spends a quarter of its time above the first. Above the second, a probe is broken."""


def check_temperatures(file: LogFile) -> None:
    for quantity, (least, most) in _NOT_CELSIUS.items():
        bare = [one for one in file.series if one.quantity is quantity and one.is_celsius_assumed]
        if bare and all(least < np.percentile(one.values, 75) < most for one in bare):
            raise BadInputError(
                f"{file.path} states no unit for {bare[0].heading}, which is over {least} for a "
                "quarter of the time. Pass --unit F or --unit K, or --unit C if that is so."
            )


def check_has_windings(files: Sequence[LogFile], options: LogOptions) -> None:
    """Refuse logs whose winding temperatures may be among the columns that were not recognised."""
    is_named = options.columns.keys() - {LogQuantity.TIME}
    found = {one.quantity for file in files for one in file.series}
    if is_named or LogQuantity.TEMPERATURE in found:
        return
    for file in files:
        if file.left_out:
            raise BadInputError(
                f"no heading in {file.path} is plainly a winding's temperature, and others, such "
                f"as {', '.join(file.left_out[:3])}, would be left out. Name each column to take, "
                "as in --reading temperature=NAME,NAME --reading current=NAME,NAME."
            )


def check_rating(log: Log, rated_current_a: float) -> None:
    currents = [one.values for one in log.series if one.quantity is LogQuantity.CURRENT]
    usual_a = min((np.percentile(values, 75) for values in currents), default=0)
    if usual_a > MAX_PER_UNIT * rated_current_a:
        raise BadInputError(
            f"the logged current is often over {usual_a:,.0f} A, and --rated-current is "
            f"{rated_current_a:g}. Give the rating of the side on which the current is metered."
        )
