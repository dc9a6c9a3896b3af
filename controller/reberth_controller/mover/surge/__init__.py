"""`moveStrategy: SurgeFirst`: the replacement starts before the old pod is evicted."""
