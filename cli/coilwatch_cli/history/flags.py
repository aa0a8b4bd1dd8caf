"""The arguments that `backtest` and `import` share."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from coilwatch_cli.options import read_options

_POSITIVE = click.FloatRange(0, 1e7, min_open=True)
_FLAGS = (
    click.argument(
        "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path)
    ),
    click.option("--asset", required=True, metavar="ID", help="The transformer that they are of."),
    click.option(
        "--reading",
        "readings",
        multiple=True,
        metavar="QUANTITY=COLUMNS",
        help="A log's columns or tags for temperature, ambient, current, voltage, load, "
        "load_percent, power_factor, leading, reverse_flow, fans or time, such as "
        "current=I1,I2,I3. May repeat. Default: those with plain headings.",
    ),
    click.option("--rated-current", type=_POSITIVE, metavar="A", help="On the metered side."),
    click.option("--rated-voltage", type=_POSITIVE, metavar="V", help="As the meter gives it."),
    click.option(
        "--timezone",
        metavar="ZONE",
        help="Of times that state none, such as Europe/Lisbon or +05:30. Default: UTC.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="For a log whose dates, such as 01/02/2024, could be read in two ways.",
    ),
)


def history_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the arguments to a command, which gets them as one `inputs: Inputs`."""

    @wraps(command)
    def with_inputs(**given: Any) -> Any:
        from coilwatch.files.logs.columns import temperature_unit
        from coilwatch.files.logs.options import LogOptions, parse_columns
        from coilwatch.files.logs.times import parse_zone
        from coilwatch_cli.history.inputs import Inputs

        take, zone = given.pop, given.pop("timezone")
        recordings = take("options")
        if degrees := temperature_unit("", recordings.unit):
            recordings = replace(recordings, unit="")
        logs = LogOptions(
            parse_columns(take("readings")),
            zone and parse_zone(zone),
            take("date_order"),
            degrees,
            recordings.sheet,
        )
        ratings = take("rated_current"), take("rated_voltage")
        inputs = Inputs(take("files"), take("asset"), logs, recordings, *ratings)
        return command(inputs=inputs, **given)

    with_flags = read_options(with_inputs)
    for flag in reversed(_FLAGS):
        flag(with_flags)
    return with_flags
