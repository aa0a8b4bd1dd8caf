"""The flags that the commands which read recordings share, and a check of any command's flags."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from coilwatch.errors import BadInputError

model_option = click.option(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A bundle, or a folder of bundles. Default: the shipped models.",
)

_FLAGS = (
    click.option(
        "--signal",
        multiple=True,
        metavar="KIND[=CHANNELS]",
        help="What a file measures: flux, vibration, ultrasound, sound or current, with its "
        "channels by name or number if not all, such as flux=1,2,3. May repeat.",
    ),
    click.option(
        "--line-hz",
        type=float,
        metavar="50|60",
        help="The grid's frequency. Default: the file's, else the model's, else 50.",
    ),
    click.option(
        "--rate",
        type=float,
        metavar="HZ",
        help="The sample rate, in place of any that the file states.",
    ),
    click.option(
        "--heterodyned",
        is_flag=True,
        help="The detector has already shifted the ultrasound down to audio.",
    ),
    click.option(
        "--unit",
        default="",
        metavar="UNIT",
        help="The unit of channels that state none, such as g or mT.",
    ),
    click.option(
        "--scale",
        type=float,
        metavar="FACTOR",
        help="Multiply every value, such as counts or volts. --unit is then that of the result.",
    ),
    click.option(
        "--delimiter",
        metavar="MARK",
        help="What parts a text file's cells: a character, or comma, semicolon, tab, bar or space.",
    ),
    click.option(
        "--decimal",
        metavar="point|comma",
        help="A text file's decimal mark. The other one then groups thousands.",
    ),
    click.option(
        "--skip-rows",
        type=int,
        metavar="N",
        help="Pass over the first N lines of a text file or a sheet.",
    ),
    click.option(
        "--time-column",
        metavar="COLUMN",
        help="The column of times, by name or number, or none to go by the rate alone.",
    ),
    click.option("--sheet", metavar="SHEET", help="A workbook's sheet, by name or number."),
)
_KEYWORDS = (
    *("signal", "line_hz", "rate", "heterodyned", "unit", "scale"),
    *("delimiter", "decimal", "skip_rows", "time_column", "sheet"),
)


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags to a command, which gets them as one `options: ReadOptions`."""

    @wraps(command)
    def with_options(*args: Any, **kwargs: Any) -> Any:
        from coilwatch.files import ReadOptions  # loads scipy, which --help does without

        options = ReadOptions.from_flags(**{keyword: kwargs.pop(keyword) for keyword in _KEYWORDS})
        return command(*args, options=options, **kwargs)

    for flag in reversed(_FLAGS):
        flag(with_options)
    return with_options


def refuse_repeats(command: click.Command, args: list[str]) -> None:
    """Refuse two values for a flag that takes one, of which click would keep the last."""
    if isinstance(command, click.Group) and args and args[0] in command.commands:
        command, args = command.commands[args[0]], args[1:]
    gathering: list[click.Parameter] = [
        click.Option([str(option.name), *option.opts], multiple=True)
        for option in command.params
        if isinstance(option, click.Option) and not (option.is_flag or option.multiple)
    ]
    given = click.Command(None, params=gathering).make_context(
        None, list(args), resilient_parsing=True, ignore_unknown_options=True
    )
    for option in gathering:
        # The values are not quoted, since a URL may hold a password.
        if (count := len(set(given.params[str(option.name)] or ()))) > 1:
            raise BadInputError(
                f"{option.opts[0]} takes one value, and is given {count}. Keep one."
            )
