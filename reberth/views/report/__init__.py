"""What `reberth report` tells: which nodes can be drained, what blocks the rest, and what a Defrag gains."""

from reberth.views.report.read import read_report
from reberth.views.report.result import Report

__all__ = ["Report", "read_report"]
