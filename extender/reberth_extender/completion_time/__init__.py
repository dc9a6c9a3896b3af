"""The strategy `completion-time`, which queues pods that state a duration."""
