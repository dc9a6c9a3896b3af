"""Decides whether pods may be moved at all, before any room is looked for: alone, then together."""
