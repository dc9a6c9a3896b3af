"""What `reberth demo` shows: the acts, and the stage that they play on."""
