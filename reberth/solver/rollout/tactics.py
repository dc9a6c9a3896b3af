"""The ways to build a rollout greedily. None is the best for every pool, so several are tried."""

from enum import Enum, auto
from typing import NamedTuple


class Order(Enum):
    """Which nodes are tried first, after the empty ones."""

    EMPTIEST = auto()
    LARGEST_GANG = auto()
    LARGEST_POD = auto()
    """Among the nodes that add room. Smaller pods then fill the gaps."""


class Tactics(NamedTuple):
    order: Order = Order.EMPTIEST
    pausing: bool = False
    frees_early: bool = False
    """If true, a first node is freed while there are still gangs to pause."""
    by_gain: bool = False
    """If true, second restarts are weighed against the room that they free."""
    cautious: bool = False
    """If true, the room that large pods and gangs need is spent last.

    A node that is closed, or too small for those, waits for all others. A lone pod avoids the roomiest rack.
    """


MOVING = (
    Tactics(),
    Tactics(Order.LARGEST_POD, cautious=True),
    Tactics(by_gain=True, cautious=True),
    Tactics(Order.LARGEST_GANG),
)
PAUSING = (
    Tactics(pausing=True, frees_early=True),
    Tactics(pausing=True, cautious=True),
    Tactics(Order.LARGEST_POD, pausing=True, by_gain=True, frees_early=True, cautious=True),
    Tactics(Order.LARGEST_GANG, pausing=True),
)
