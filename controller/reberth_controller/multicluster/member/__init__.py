"""MemberClusters: a connection to each, what its watches show, and its status."""
