"""Read-only answers about a cluster, as values: GPU usage, and previews of plans."""


class Failure(Exception):
    """A command cannot do its work, as with bad input. Its text is the whole message for the user."""
