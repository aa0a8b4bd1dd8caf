"""Lets a command go on past a file that it cannot use, and tells of it in the exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from coilwatch.errors import BadInputError


class Refusals:
    def __init__(self) -> None:
        self.messages: dict[str, None] = {}
        """In order, and each once, though a file may be read for several models."""

    def note(self, error: BadInputError) -> None:
        if str(error) not in self.messages:
            self.messages[str(error)] = None
            click.echo(f"coilwatch: {error}", err=True)

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except BadInputError as error:
            self.note(error)

    def exit_if_any(self) -> None:
        if self.messages:
            sys.exit(2)
