"""One module for each subcommand. Heavy imports wait inside the command, to keep help quick."""
