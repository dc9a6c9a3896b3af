"""Plans a partial drain: which pods move when not all of them can."""
