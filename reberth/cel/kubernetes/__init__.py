"""What Kubernetes adds to standard CEL for a device selector, and where its cel-go departs from it."""
