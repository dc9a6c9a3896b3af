"""The fit rules: whether a pod may run on a node, as kube-scheduler's filter plugins decide it."""
