"""`unmanagedPods: Recreate`: moves pods that have no controller."""
