"""What all pages share: the side bar, and the channel that the reader has narrowed them to."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from unbraid.inbox import Inbox
from unbraid.inbox.slow_results import SlowResults
from unbraid.web.api.messages import MAX_SEARCH_CHARS
from unbraid.web.dependencies import Reader, TheInbox, TheReader
from unbraid.web.templating import page

ROWS = 50
MESSAGES = 200

Words = Annotated[str, Query(max_length=MAX_SEARCH_CHARS)]


@dataclass(slots=True)
class Frame:
    inbox: Inbox
    reader: Reader
    slow_results: SlowResults
    revision: int  # From before the page was read, so that no change is missed.

    def show(self, view: str, scope: str | None, **values: Any) -> Response:
        """`scope` is the channel that the side bar's links keep, or None for all."""
        channels = self.inbox.channels()
        if scope is not None and view != "missing" and all(c.name != scope for c in channels):
            return self.missing(f'There is no channel "{scope}".')
        shared = {
            "view": view,
            "revision": self.revision,
            "scope": scope,
            "only": None if scope is None else 1,
            "channel": scope,
            "channels": channels,
            "due": self.inbox.team.count_due(),
            "reader": self.reader,
            "last_action": self.inbox.last_action(self.reader.name),
            "sources": self.inbox.sources(),
            "filters": {},  # What stays when the reader chooses another channel.
        }
        return page(f"{view}.html", **shared | values)

    def missing(self, cause: str) -> Response:
        response = self.show("missing", None, cause=cause)
        response.status_code = 404
        return response


def _frame(request: Request, inbox: TheInbox, reader: TheReader) -> Frame:
    return Frame(inbox, reader, request.app.state.slow_results, inbox.revision())


TheFrame = Annotated[Frame, Depends(_frame)]
