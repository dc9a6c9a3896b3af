"""The stand-in kubelet: what it admits, when it starts a pod, and what it reports."""
