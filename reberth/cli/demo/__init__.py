"""The scenarios of `reberth demo`, and the cluster that they run on."""
