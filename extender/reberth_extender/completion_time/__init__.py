"""The strategy `completion-time`: queues pods that state a duration, and picks who gets each GPU."""
