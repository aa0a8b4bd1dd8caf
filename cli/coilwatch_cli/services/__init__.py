"""The subcommands of `coilwatch serve`, with the settings of each service."""
