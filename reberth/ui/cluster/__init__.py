"""The cluster that the page shows: a live one, or saved files."""
