"""The subcommands of `reberth`, one file each."""
