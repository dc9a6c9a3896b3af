"""Drains the nodes that a RepairPolicy finds unhealthy, through NodeDrains."""
