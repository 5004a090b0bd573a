"""Ask the archive: how a question was answered before, and which questions keep coming back."""

from unbraid.search.archive import Archive
from unbraid.search.keywords import spans
from unbraid.search.results import Match, Recurring
from unbraid.search.searchable import Searchable
from unbraid.search.written import Written, write_answer

__all__ = ["Archive", "Match", "Recurring", "Searchable", "Written", "spans", "write_answer"]
