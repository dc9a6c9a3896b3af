"""The fit rules for PersistentVolumeClaims."""
