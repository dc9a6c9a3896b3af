"""A cluster as `kubectl get` saved it: bytes to documents, documents to a snapshot, and what is missing."""
