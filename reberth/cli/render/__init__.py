"""Prints plans, statuses and GPU usage as text or JSON."""
