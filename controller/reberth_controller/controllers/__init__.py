"""One controller for each custom resource of a single cluster."""
