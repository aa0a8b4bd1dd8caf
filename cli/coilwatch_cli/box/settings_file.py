"""Reads a TOML file whose keys are a command's flags. A flag or a variable overrides it."""

import tomllib
from difflib import get_close_matches
from pathlib import Path

import click

from coilwatch.errors import BadInputError


def apply_settings(context: click.Context, own: click.Parameter, path: Path | None) -> None:
    """The callback of an eager option: it makes the file's values the other options' defaults."""
    if not path:
        return
    options = {p.opts[0].removeprefix("--"): p for p in context.command.params if p is not own}
    defaults: dict[str, str | list[str]] = {}
    for key, value in _read(path).items():
        if not (option := options.get(flag := key.lower().replace("_", "-").removeprefix("--"))):
            near = "".join(f" Is it `{one}`?" for one in get_close_matches(flag, options, 1))
            raise BadInputError(f"{path}: `{key}` is no flag of `coilwatch run`.{near}")
        if option.name in defaults:
            raise BadInputError(f"{path}: `{flag}` is set twice. Keep one.")
        values = value if isinstance(value, list) and option.multiple else [value]
        if not all(isinstance(one, str | int | float) for one in values):
            raise BadInputError(f'{path}: `{key}` takes a single value, as in {flag} = "...".')
        texts = [_as_typed(one, option, path.parent) for one in values]
        defaults[str(option.name)] = texts if option.multiple else texts[0]
    context.default_map = defaults


def _read(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadInputError(f"{path} is not UTF-8 text. Save it as that.") from error
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(
            f'{path} is not TOML: {error}. Write a line for each flag, as in fleet = "fleet.csv".'
        ) from error


def _as_typed(value: object, option: click.Parameter, folder: Path) -> str:
    """Return it as it would be typed. A relative path starts from the file's own folder."""
    is_path = isinstance(option.type, click.Path)
    return str(folder / Path(str(value)).expanduser()) if is_path else str(value)
