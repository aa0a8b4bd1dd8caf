"""The flags of every command that reads recordings."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

_FLAGS = (
    click.option(
        "--signal",
        "signals",
        multiple=True,
        metavar="KIND[=CHANNELS]",
        help="What a file measures: flux, vibration or ultrasound, with its channels by name or "
        "number if not all, such as flux=1,2,3. May repeat.",
    ),
    click.option(
        "--line-hz",
        type=float,
        metavar="50|60",
        help="The grid's frequency. Default: the file's, else the model's, else 50.",
    ),
    click.option(
        "--rate",
        "rate_hz",
        type=float,
        metavar="HZ",
        help="The sample rate of files that do not state one.",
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
)


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags to a command, which gets them as one `options: ReadOptions`."""

    @wraps(command)
    def with_options(
        *args: Any,
        signals: tuple[str, ...],
        line_hz: float | None,
        rate_hz: float | None,
        heterodyned: bool,
        unit: str,
        **kwargs: Any,
    ) -> Any:
        from coilwatch.files import ReadOptions, Signal  # loads scipy, which --help does without

        parsed = tuple(map(Signal.parse, signals))
        options = ReadOptions(parsed, line_hz, rate_hz, heterodyned, unit.strip())
        return command(*args, options=options, **kwargs)

    for flag in reversed(_FLAGS):
        flag(with_options)
    return with_options
