"""The admission webhook that gates a moving workload's new pods, and routes pods to Reberth's scheduler."""
