"""Offline simulations that compare Reberth's placement and queueing with other schedulers' policies."""
