"""Read-only answers about a cluster, as values: GPU usage, and previews of plans."""
