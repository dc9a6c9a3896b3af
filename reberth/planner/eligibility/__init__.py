"""Decides whether pods may be moved at all, before any room is looked for: alone, then together."""

from reberth.planner.eligibility.review import Review, review_moves, too_many
from reberth.planner.eligibility.verdict import decide_move

__all__ = ["Review", "decide_move", "review_moves", "too_many"]
