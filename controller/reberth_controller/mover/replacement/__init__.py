"""Finds the new pod that replaces a moved one."""
