"""Plans a rollout: which nodes of a pool are emptied together, and in what order."""
