"""What Reberth knows about each kind of workload: one adapter a kind, with no I/O."""
