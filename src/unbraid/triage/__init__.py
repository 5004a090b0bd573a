"""Which conversations wait for an answer, and which of them comes first."""

from unbraid.triage.rows import Row, assess, assess_each, rank
from unbraid.triage.settings import Settings
from unbraid.triage.standing import OPEN_STATES, State

__all__ = ["OPEN_STATES", "Row", "Settings", "State", "assess", "assess_each", "rank"]
