"""The NodeDrain controller's own logic. Moving the pods is left to the `mover` package."""
