"""The cluster of `reberth sandbox --fleet`: a production mix of workloads, work that waits, and members."""
