"""Flags that several commands share, and their parsers."""
