"""Creates Defrags for the pods that have waited too long. Only `reconciler` does I/O."""
