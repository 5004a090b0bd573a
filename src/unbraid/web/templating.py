"""Fills the templates. Every value is escaped, unless a template says that it is HTML already."""

from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi.responses import HTMLResponse

from unbraid.text.safe import printable, printable_id
from unbraid.triage import OPEN_STATES
from unbraid.triage.rows import duration
from unbraid.web.wording import ago, chat_html, deed, moment, without_sums
from unbraid.writers.braid import colour_of, safe_link
from unbraid.writers.wording import count, is_unsure


def page(template: str, **values: Any) -> HTMLResponse:
    return HTMLResponse(printable(_environment().get_template(template).render(values)))


def compile_templates() -> None:
    """Do now what would otherwise hold up the first load of each page."""
    environment = _environment()
    for name in environment.list_templates():
        environment.get_template(name)


def link(path: str, **query: Any) -> str:
    """An address on this server. Ids go in the query, because they can hold any character."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(link=link, count=count, colour_of=colour_of, OPEN_STATES=OPEN_STATES)
    environment.filters.update(
        duration=duration,
        moment=moment,
        ago=ago,
        chat=chat_html,
        without_sums=without_sums,
        deed=deed,
        safe_link=safe_link,
        id=printable_id,
        number="{:,}".format,
        percent="{:.0%}".format,
        # A name keeps its colour from page to page.
        colour=lambda name: f"c{sum(map(ord, name[:50])) % 8}",
    )
    environment.tests.update(unsure=is_unsure)
    return environment
