"""Makes room for all members of a waiting gang at once, or for all waiting pods of one owner."""
