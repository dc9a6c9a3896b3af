"""Holds: idle pods that keep room on a target node."""
