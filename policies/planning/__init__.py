"""Planners for every task, and lower bounds on the time that a job takes."""

from acres_env.policies.planning.bounds import lower_bound_s
from acres_env.policies.planning.planner import Planner

__all__ = ["Planner", "lower_bound_s"]
