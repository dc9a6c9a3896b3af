"""Gangs: pods that run together, so that losing one restarts or fails them all."""
