"""Whether pods may be moved at all, before any room is looked for: each alone, and then all together."""

from reberth.planner.eligibility.review import Review, review, too_many
from reberth.planner.eligibility.verdict import triage

__all__ = ["Review", "review", "too_many", "triage"]
