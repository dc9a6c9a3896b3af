"""Reads a cluster from the files that `kubectl get` saved, and fills in the kinds that they lack."""
