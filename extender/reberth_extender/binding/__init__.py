"""Binds pods, tracks those about to be bound, and requeues those that were refused."""
