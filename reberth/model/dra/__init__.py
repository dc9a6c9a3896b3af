"""Dynamic Resource Allocation: its objects, each node's devices, and how the ledger counts them as room."""
