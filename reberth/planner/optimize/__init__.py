"""Improves a plan that exists: preferred nodes, fewer nodes, no slower GPUs."""
