"""What every controller is built on: the shared clients, the reconciler and the status writer."""
