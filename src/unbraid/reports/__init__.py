"""What a period of chat held: what is still open, the main conversations, and the figures."""

from importlib import import_module

from unbraid.errors import UnbraidError
from unbraid.reports.contents import Answerer, Day, Entry, Figures, Quote, Repeat, Report

FORMATS = ("text", "markdown", "html", "jsonl")

__all__ = ["FORMATS", "Answerer", "Day", "Entry", "Figures", "Quote", "Repeat", "Report", "render"]


def render(report: Report, to: str = "text") -> str:
    """The report in one of `FORMATS`."""
    if to not in FORMATS:
        raise UnbraidError(f'There is no report format "{to}". Choose from {", ".join(FORMATS)}.')
    if to == "jsonl":
        from unbraid.writers.jsonl import json_lines

        return b"".join(json_lines([report.to_dict()])).decode()
    page: str = import_module(f"{__name__}.{'terminal' if to == 'text' else to}").render(report)
    return page
