"""Strategies that rank the nodes on which a pod fits."""
