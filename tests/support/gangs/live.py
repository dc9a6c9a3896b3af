"""Runs every stand-in operator on a sandbox, that of the made-up kind too.

with LiveOperators(sandbox) as operators:
    operators.place(gangs.job_set("train", size=2, gpu=8), ["n1", "n2"], "default")
"""

from reberth.sandbox.operators import live
from tests.support.gangs.custom import ALL_OPERATORS


class LiveOperators(live.LiveOperators):
    def __init__(self, sandbox):
        super().__init__(sandbox, ALL_OPERATORS)

    def _log_once(self, operator, obj, error):
        """Stops the operators instead, so that the test fails."""
        raise error
