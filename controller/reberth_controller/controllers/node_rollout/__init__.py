"""NodeRollout: plans a pool, empties it step by step through NodeDrains, and follows its maintenance."""
