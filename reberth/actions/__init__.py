"""The writes that Reberth makes to pods and nodes, each beside its undo. Each is safe to repeat."""
