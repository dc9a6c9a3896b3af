"""Restarts a gang as one: stops all members, holds their room as they go, and starts them again."""
