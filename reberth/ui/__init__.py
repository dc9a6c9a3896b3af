"""The web page of `reberth ui`: its server, and its files under `static`. The routes are internal."""
