"""DynamicResources: whether a node's DRA devices can be allocated to a pod's claims."""
