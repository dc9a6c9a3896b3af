"""The webhook on the Eviction API, which has a NodeDrain move the pods that other tools ask to evict."""
