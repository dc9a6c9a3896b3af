"""Connects to each MemberCluster, caches its nodes, pods and Jobs, and reports its status."""
