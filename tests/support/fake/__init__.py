"""A cluster in memory, on virtual time, on which the real controller runs. Start at `cluster.FakeCluster`."""
