"""`python -m benchmarks.speed COMMAND...`. docs/performance.md has the figures."""

import click

from benchmarks.speed import fleet, networks, peers, stack

main = click.Group(commands=[fleet.command, networks.command, peers.command, stack.command])

if __name__ == "__main__":
    main()
