"""A real Kubernetes control plane on loopback, with simulated nodes, for demos and tests."""
