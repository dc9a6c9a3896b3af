"""Carries out JobTransfers."""
