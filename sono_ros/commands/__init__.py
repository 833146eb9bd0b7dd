"""What the command-line tools share: options, offline runs and their output files."""
