"""The report as Markdown, in which chat text stays text."""

from collections.abc import Iterator
from urllib.parse import quote as percent_encoded

from unbraid.reports import wording
from unbraid.reports.contents import Quote, Report
from unbraid.writers.braid import safe_link
from unbraid.writers.markdown import line_start, title


def render(report: Report) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    yield f"# {title(wording.title(report))}"
    yield ". ".join(filter(None, [title(wording.period(report)), wording.lead(report)]))
    for section in wording.sections(report):
        yield f"## {section.title}"
        yield from map(_item, section.items)
        if section.note:
            yield section.note
    if not report.figures.messages:
        return

    yield "## Figures"
    table = [["", "This period", wording.period_before(report)], ["---", "---:", "---:"]]
    table += [[each.label, each.value, each.before or ""] for each in wording.measures(report)]
    yield "\n".join(f"| {' | '.join(row[: 3 if report.previous else 2])} |" for row in table)
    if report.answerers:
        yield "## Who answers"
        names = ", ".join(f"{each.name} ({each.answers:,})" for each in report.answerers)
        yield line_start(title(names))
    if busiest := wording.busiest(report):
        yield "## Busy hours"
        yield f"`00:00 {wording.sparkline(report)} 24:00`"
        yield busiest


def _item(item: wording.Item) -> str:
    facts = list(map(title, item.facts_with_state))
    if url := safe_link(item.opening.url):
        facts.append(f"[open]({percent_encoded(url, safe=':/?#@!$&*+,;=%', errors='replace')})")
    follows = f"↳ {_said(item.follows)}" if item.follows else ""
    lines = filter(None, [_said(item.opening) or "(no text)", follows, " · ".join(facts)])
    return "- " + "\\\n  ".join(map(line_start, lines))


def _said(quote: Quote) -> str:
    author = title(quote.author)
    return f"**{author}**: {title(quote.text)}" if author else title(quote.text)
