"""Search algorithms on plain integers, which know nothing of Kubernetes."""
