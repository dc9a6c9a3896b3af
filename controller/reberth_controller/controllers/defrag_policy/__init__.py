"""Creates Defrags for the pods that have waited too long. Only `keeper` does I/O."""
