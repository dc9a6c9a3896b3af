"""Decides on sending a Job to another cluster: whether it may go, as what, and whether it would start."""
