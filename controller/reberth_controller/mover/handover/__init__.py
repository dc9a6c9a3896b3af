"""Passes held room to a replacement, behind a fence."""
