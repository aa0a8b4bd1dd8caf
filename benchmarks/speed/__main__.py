"""`python -m benchmarks.speed COMMAND...`. docs/performance.md has the figures."""

import signal
from importlib import import_module

import click

_COMMANDS = "commands fleet interfaces networks peers replica stack windowing"


class _Benchmarks(click.Group):
    """Imports only the one that is run, since some need torch."""

    def list_commands(self, _: click.Context) -> list[str]:
        return _COMMANDS.split()

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        is_known = name in self.list_commands(context)
        return import_module(f"benchmarks.speed.{name}").command if is_known else None


main = _Benchmarks()

if __name__ == "__main__":
    # The broker and the services are in process groups of their own, and must be stopped by us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main()
