"""The controllers that `--multi-cluster` adds."""
