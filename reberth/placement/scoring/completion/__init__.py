"""Who runs on which model of GPU, and when: the decisions of the strategy `completion-time`.

The extender and `reberth simulate mixed-gpus` both ask a `Dispatcher`. It knows nothing of pods or nodes.
"""

from reberth.placement.scoring.completion.dispatcher import PATIENCE, Dispatcher
from reberth.placement.scoring.completion.fleet import Fleet, Job, Turn
from reberth.placement.scoring.completion.objectives import Objective
from reberth.placement.scoring.completion.overrun import next_doubt, remaining

__all__ = ["PATIENCE", "Dispatcher", "Fleet", "Job", "Objective", "Turn", "next_doubt", "remaining"]
