"""Read-only answers about a cluster, as values: GPU usage, and previews of plans."""


class Failure(Exception):
    """A question that cannot be answered, such as for bad input. Its text is all that a user needs."""
