"""What the Python API raises. A call that raises has changed nothing."""


class ReberthError(Exception):
    """The base of every error that the Python API raises."""


class InvalidInput(ReberthError, ValueError):
    """Raised for a resource amount, a name or an option that is not valid."""


class WrongType(InvalidInput, TypeError):
    """Raised for an argument of the wrong type. It is a TypeError too."""


class UnknownName(InvalidInput, KeyError):
    """No node or pod has this name."""

    def __str__(self) -> str:
        # KeyError would put the whole message in quotes.
        return Exception.__str__(self)


class NoRoom(ReberthError, ValueError):
    """A node's pods do not all fit on the other nodes, and that is proven."""


class SearchTimeout(ReberthError, TimeoutError):
    """The time limit passed before the search ended. A placement may or may not exist."""
