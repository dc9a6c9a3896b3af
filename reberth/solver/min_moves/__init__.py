"""Searches for the fewest moves of running pods that make room. The entry point is `search.fewest_moves`."""
