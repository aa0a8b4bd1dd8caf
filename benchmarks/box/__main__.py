"""`python -m benchmarks.box COMMAND...`. docs/one-box.md has the figures."""

import click

from benchmarks.box import cost, crashes, kills

main = click.Group(commands=[cost.command, crashes.command, kills.command])

if __name__ == "__main__":
    main()
