"""One module for each group of subcommands. Heavy imports stay inside the commands."""
