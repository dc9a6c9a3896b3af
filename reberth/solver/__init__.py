"""Searches on plain integers. They know nothing of Kubernetes."""
