"""What the Python API raises. A call that raises has changed nothing."""


class ReberthError(Exception):
    """The base of the errors below."""


class InvalidInput(ReberthError, ValueError):
    """A size, a name or an option that cannot be right."""


class WrongType(InvalidInput, TypeError):
    """Invalid input that Python's own functions would answer with a TypeError."""


class UnknownName(InvalidInput, KeyError):
    """No node or pod has this name."""

    def __str__(self) -> str:
        # KeyError would put the whole message in quotes.
        return Exception.__str__(self)


class NoRoom(ReberthError, ValueError):
    """A node's pods do not all fit on the other nodes, and that is proven."""


class SearchTimeout(ReberthError, TimeoutError):
    """The time limit passed before the search ended. A placement may or may not exist."""
