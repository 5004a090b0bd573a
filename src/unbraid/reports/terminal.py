"""The report as plain text."""

from collections.abc import Iterator

from unbraid.reports import wording
from unbraid.reports.contents import Quote, Report
from unbraid.text.safe import one_line, printable
from unbraid.writers.terminal import wrap

_WIDTH = 96


def render(report: Report, width: int = _WIDTH) -> str:
    return "".join(f"{printable(line)}\n" for line in _lines(report, max(min(width, _WIDTH), 40)))


def _lines(report: Report, width: int) -> Iterator[str]:
    def block(start: str, text: str) -> str:
        return start + wrap(one_line(text), width - len(start)).replace(
            "\n", "\n" + " " * len(start)
        )

    yield block("", " · ".join(filter(None, [wording.title(report), wording.period(report)])))
    yield block("", f"{wording.lead(report)} {wording.advice(report)}".strip())
    for section in wording.sections(report):
        yield f"\n{section.title.upper()}"
        for item in section.items:
            yield "\n" + block("• ", _said(item.opening))
            if item.follows:
                yield block("  ↳ ", _said(item.follows))
            if facts := item.facts_with_state:
                yield block("  ", " · ".join(facts))
        if section.note:
            yield f"\n{section.note}"
    if not report.figures.messages:
        return

    yield "\nFIGURES\n"
    measures = wording.measures(report)
    labels = max(len(measure.label) for measure in measures)
    if report.previous:
        yield f"{'':<{labels}}  {'This period':>12}  {'Before':>12}"
    for each in measures:
        yield f"{each.label:<{labels}}  {each.value:>12}  {each.before or '':>12}".rstrip()
    if report.previous:
        yield f"Before is {wording.period_before(report)}."
    if report.answerers:
        yield "\nWHO ANSWERS\n"
        yield block("", ", ".join(f"{each.name} ({each.answers:,})" for each in report.answerers))
    if busiest := wording.busiest(report):
        yield "\nBUSY HOURS\n"
        yield "".join(bar * 2 for bar in wording.sparkline(report))
        yield "".join(f"{hour:02}:00".ljust(12) for hour in range(0, 24, 6)).rstrip()
        yield busiest


def _said(quote: Quote) -> str:
    return f"{quote.author}: {quote.text}" if quote.author else quote.text
