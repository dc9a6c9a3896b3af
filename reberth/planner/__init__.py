"""Plans drains, Defrags and transfers on a snapshot, and returns a plan or its blockers."""
