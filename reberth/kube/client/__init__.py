"""Calls to the Kubernetes API, and their errors."""
