"""What is wrong with a fleet, as a pure function of its state: nothing is stored or dismissed.

To add a code, word it in `codes.py` and yield `problem(code, ...)` from a rule.
"""

from actors.problems.finding import find_problems, pool_warnings
from actors.problems.problem import Problem, Severity, Target

__all__ = ["Problem", "Severity", "Target", "find_problems", "pool_warnings"]
