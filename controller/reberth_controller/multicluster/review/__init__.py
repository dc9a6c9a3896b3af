"""Answers TransferReviews: which members a namespace can use, and in which of them a Job would start."""
