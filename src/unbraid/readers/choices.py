"""Errors that the user can settle with a choice, each with what an interface needs to offer it."""

import datetime as dt
from collections.abc import Mapping, Sequence

from unbraid.errors import UnbraidError
from unbraid.readers.base import FORMATS, NotChat


class ChoiceNeeded(UnbraidError):
    """The text advises a command-line option. `cause` says the same without file or advice."""

    option = ""  # The keyword of `read` that settles it.

    def __init__(self, text: str, *, file: str = "", cause: str = "") -> None:
        super().__init__(text)
        self.file, self.cause = file, cause


class DateOrderNeeded(ChoiceNeeded):
    """`sample` is a date from the file, and `readings` is what it means in each order."""

    option = "date_order"

    def __init__(
        self,
        text: str,
        *,
        file: str = "",
        cause: str = "",
        sample: str = "",
        readings: Mapping[str, dt.date] | None = None,
    ) -> None:
        super().__init__(text, file=file, cause=cause)
        self.sample, self.readings = sample, dict(readings or {})


class ColumnNeeded(ChoiceNeeded):
    """No column was found for `field`, or the wrong one. `found` has a sample of each column."""

    option = "columns"

    def __init__(
        self,
        text: str,
        *,
        file: str = "",
        cause: str = "",
        field: str = "text",
        found: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(text, file=file, cause=cause)
        self.field, self.found = field, dict(found or {})


class ColumnMissing(ColumnNeeded, NotChat):
    """A table that may not be chat at all, and so is skipped if it was found in a folder."""


class FormatNeeded(ChoiceNeeded, NotChat):
    """The file is text in no known format. `sample` has its first lines."""

    option = "format"
    formats = FORMATS

    def __init__(
        self, text: str, *, file: str = "", cause: str = "", sample: Sequence[str] = ()
    ) -> None:
        super().__init__(text, file=file, cause=cause)
        self.sample = list(sample)
