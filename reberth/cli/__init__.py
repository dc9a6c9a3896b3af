"""The `reberth` command line: its commands, options and output."""
