"""Lets `python -m coilwatch_cli` stand for `coilwatch`."""

from coilwatch_cli.main import main

main()
