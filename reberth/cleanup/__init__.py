"""Removes what drains and transfers have left in a cluster, for an uninstall."""
