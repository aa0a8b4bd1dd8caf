"""Refuses a log whose values show a wrong unit or rating, before it gives a page of alarms.

A live log is not checked so: there, a winding that reads 200 may be burning.
"""

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.files.logs.joining import Log
from coilwatch.files.logs.options import LogQuantity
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


def check_rating(log: Log, rated_current_a: float) -> None:
    currents = [one.values for one in log.series if one.quantity is LogQuantity.CURRENT]
    usual_a = min((np.percentile(values, 75) for values in currents), default=0)
    if usual_a > MAX_PER_UNIT * rated_current_a:
        raise BadInputError(
            f"the logged current is often over {usual_a:,.0f} A, and --rated-current is "
            f"{rated_current_a:g}. Give the rating of the side on which the current is metered."
        )
