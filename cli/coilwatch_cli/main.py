"""Finds the subcommand, and turns a failure that the user can mend into one line."""

import ast
import logging
import os
import sys
from importlib import import_module
from importlib.resources import files
from pkgutil import iter_modules

import click

from coilwatch.errors import BadInputError, UnavailableError
from coilwatch_cli import commands
from coilwatch_cli.options import refuse_repeats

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
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, rest)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])


def _summary(name: str) -> str:
    """Read a command's first sentence from its source: importing all of them takes 0.4 s."""
    source = (files(commands) / f"{name.replace('-', '_')}.py").read_bytes()
    functions = {f.name: f for f in ast.parse(source).body if isinstance(f, ast.FunctionDef)}
    command = click.Command(name, help=ast.get_docstring(functions["command"]))
    return command.get_short_help_str(limit=200)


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
