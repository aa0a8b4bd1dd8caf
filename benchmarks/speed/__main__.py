"""`python -m benchmarks.speed COMMAND...`. docs/performance.md has the figures."""

import click

from benchmarks.speed import fleet, networks, peers, stack, windowing

main = click.Group(commands=[one.command for one in (fleet, networks, peers, stack, windowing)])

if __name__ == "__main__":
    main()
