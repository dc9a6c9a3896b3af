"""Finds a target node for each pod, and an order in which the moves are valid."""
