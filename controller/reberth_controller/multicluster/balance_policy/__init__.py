"""Creates JobTransfers for the Jobs that have waited too long."""
