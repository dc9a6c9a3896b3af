"""Decides which job runs on which model of GPU, and when, for the strategy `completion-time`.

The extender and `reberth simulate mixed-gpus` both ask a `Dispatcher`. It knows nothing of pods or nodes.
"""

from reberth.placement.scoring.completion.dispatcher import Dispatcher
from reberth.placement.scoring.completion.fleet import Booking, Fleet, Job, next_recheck, remaining
from reberth.placement.scoring.completion_objective import CompletionObjective

__all__ = ["Booking", "CompletionObjective", "Dispatcher", "Fleet", "Job", "next_recheck", "remaining"]
