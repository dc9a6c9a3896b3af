"""A package, so that its further control planes end with its last test."""
