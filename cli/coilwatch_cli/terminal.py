"""Prints lines that hold text a sender chose, which must not steer the terminal."""

import click


def say(line: str) -> None:
    click.echo("".join(c if c.isprintable() else repr(c)[1:-1] for c in line))
