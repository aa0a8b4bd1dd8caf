"""Finds the subcommand, and turns a failure that the user can mend into one line."""

import logging
import os
import sys
from importlib import import_module
from pkgutil import iter_modules

import click

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch_cli import commands

_LAB_PACKAGES = {"torch", "sklearn", "onnx", "onnxscript", "skl2onnx", "matplotlib"}


class _Commands(click.Group):
    """Imports only the subcommand that runs. Each is the `command` of a module in `commands`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = f"{commands.__name__}.{cmd_name.replace('-', '_')}"
        command: click.Command = import_module(module).command
        # The list of commands then wraps each first sentence, and does not cut it short.
        command.short_help = command.get_short_help_str(limit=200)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="coilwatch")
def coilwatch() -> None:
    """Find faults in dry-type transformers from their temperatures, hum, flux and ultrasound."""


def main() -> None:
    # NumPy's products here are small. More threads only spin, on cores that a container may lack.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="coilwatch: %(message)s", level=logging.WARNING)
    # Its failures reach the user as exceptions; its log would repeat each of them many times.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    try:
        coilwatch(prog_name="coilwatch")
    except BadInputError as error:
        _fail(str(error), 2)
    except UnavailableError as error:
        _fail(str(error), 1)
    except ModuleNotFoundError as error:
        if error.name not in _LAB_PACKAGES:
            raise
        _fail(f"this needs {error.name}. Run `make setup`, or install the [lab] extra.", 2)


def _fail(message: str, status: int) -> None:
    click.echo(f"coilwatch: {message}", err=True)
    sys.exit(status)
