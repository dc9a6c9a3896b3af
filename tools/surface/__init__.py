"""Lists what outside programs may rely on, one fact a line. docs/testing.md says how the list is kept.

It reads the product from outside where it can, so that the inside is free to change.
"""
