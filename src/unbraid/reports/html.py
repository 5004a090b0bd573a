"""The report as one page that loads nothing and runs nothing."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from unbraid.reports import charts, wording
from unbraid.reports.contents import Entry, Report
from unbraid.text.safe import printable
from unbraid.writers.braid import as_html, safe_link
from unbraid.writers.html import allow, asset


def render(report: Report) -> str:
    style = asset("theme.css") + asset("report.css")
    title, period = as_html(wording.title(report)), as_html(wording.period(report))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src {allow(style)}">
<title>{title} · report</title><style>{style}</style></head>
<body class="exported"><header class="page-head"><h1><bdi>{title}</bdi></h1><p>{period}</p></header>
<main>{body(report)}</main></body></html>
"""


def body(report: Report, link: Callable[[Entry], str] | None = None) -> Markup:
    """All but the heading. `link` gives a conversation's address, in place of the source's."""

    def address(item: wording.Item) -> str | None:
        return link(item.entry) if link and item.entry else safe_link(item.opening.url)

    page = _template().render(report=report, wording=wording, charts=charts, address=address)
    return Markup(printable(page))


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
