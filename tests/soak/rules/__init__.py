"""The rules that the soak judges each history by, and tests that each of them can fail."""
