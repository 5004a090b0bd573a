"""Pages that look back: the report, who did what, the imports, and the API's own description."""

import datetime as dt
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from unbraid.errors import UnbraidError
from unbraid.reports import Report, html, wording
from unbraid.web.api.schemas import Offset
from unbraid.web.pages.frame import ROWS, TheFrame
from unbraid.web.templating import link
from unbraid.writers import FORMATS

router = APIRouter()


@router.get("/overview")
def overview(
    frame: TheFrame, channel: str | None = None, days: Annotated[int, Query(ge=0, le=36500)] = 7
) -> Response:
    """With `days` at 0, all there is."""
    inbox, zone = frame.inbox, frame.reader.zone
    channels = None if channel is None else [channel]

    def gather() -> tuple[Report, int]:
        since = dt.timedelta(days) if days else None
        try:
            return inbox.report(since=since, zone=zone, channels=channels), days
        except UnbraidError:  # A log without dates has no last week.
            return inbox.report(zone=zone, channels=channels), 0

    report, days = frame.slow_results.get(("report", channel, days, zone), gather)
    only = None if channel is None else 1
    digest = html.body(
        report,
        lambda entry: link("/conversation", channel=entry.channel, id=entry.thread, only=only),
    )
    filters = {"days": None if days == 7 else days}
    return frame.show(
        "overview",
        channel,
        digest=digest,
        period=wording.period(report),
        days=days,
        filters=filters,
        formats=FORMATS,
    )


@router.get("/activity")
def activity(frame: TheFrame, channel: str | None = None, offset: Offset = 0) -> Response:
    inbox = frame.inbox
    is_known = channel is None or any(each.name == channel for each in inbox.channels())
    actions = inbox.team.history(channel, None, ROWS + 1, offset) if is_known else []
    threads = defaultdict(set)
    for action in actions:
        if action.thread is not None:
            threads[action.channel].add(action.thread)
    return frame.show(
        "activity",
        channel,
        actions=actions[:ROWS],
        conversations={name: inbox.conversations(name, ids) for name, ids in threads.items()},
        has_more=len(actions) > ROWS,
        offset=offset,
        step=ROWS,
    )


@router.get("/imports")
def imports(frame: TheFrame) -> Response:
    return frame.show("imports", None, imports=frame.inbox.imports())


@router.get("/docs")
def docs(frame: TheFrame, request: Request) -> Response:
    return frame.show("docs", None, api=request.app.openapi(), server=request.base_url)
