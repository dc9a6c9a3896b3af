"""Server parts that the extender and the controller share: HTTP, probes, certificates, metrics and logs."""
