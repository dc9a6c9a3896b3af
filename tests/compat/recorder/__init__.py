"""Runs stories on a release, and saves moments of them as scenes. Start it with `tests.compat.record`.

Here `reberth` and `tests.support` are the release's own, not this tree's.
"""
