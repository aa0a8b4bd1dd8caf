"""The `coilwatch` command."""
