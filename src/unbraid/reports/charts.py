"""The report's charts, as HTML with no script and no inline style. report.css colours them."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from markupsafe import Markup

from unbraid.reports.contents import Report
from unbraid.reports.wording import MONTHS, WEEKDAYS, date
from unbraid.writers.wording import count

_MOST_BARS = 92
_MOST_LABELS = 7
_SHADES = 5


class _Unit(NamedTuple):
    """What one bar covers."""

    name: str
    number_of: Callable[[dt.date], int]
    start_of: Callable[[int], dt.date]


_UNITS = (
    _Unit("day", dt.date.toordinal, dt.date.fromordinal),
    _Unit("week", lambda day: (day.toordinal() - 1) // 7, lambda n: dt.date.fromordinal(7 * n + 1)),
    _Unit(
        "month",
        lambda day: day.year * 12 + day.month - 1,
        lambda n: dt.date(n // 12, n % 12 + 1, 1),
    ),
    _Unit("year", lambda day: day.year, lambda n: dt.date(n, 1, 1)),
)


def activity(report: Report) -> Markup:
    """New conversations, and the unanswered among them, by day or by a longer unit."""
    first, last = report.figures.since, report.figures.until
    if not report.days or not isinstance(first, dt.datetime) or not isinstance(last, dt.datetime):
        return Markup()
    if first.date() == last.date():
        return Markup()
    fitting = (u for u in _UNITS if u.number_of(last) - u.number_of(first) < _MOST_BARS)
    unit = next(fitting, _UNITS[-1])
    totals: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for day in report.days:
        totals[unit.number_of(day.date)].update(all=day.conversations, open=day.unanswered)
    numbers = range(unit.number_of(first), unit.number_of(last) + 1)[-_MOST_BARS:]
    heights = [totals[number]["all"] for number in numbers]
    top, every = max(heights) or 1, -(-len(numbers) // _MOST_LABELS)

    bars = []
    for index, number in enumerate(numbers):
        start, total, unanswered = unit.start_of(number), heights[index], totals[number]["open"]
        label = _label(start, unit.name, few=len(numbers) <= 8)
        words = f"The {unit.name} from " if unit.name != "day" else ""
        words += f"{date(start, year=True)}: {count(total, 'conversation')}, "
        words += f"{unanswered:,} unanswered"
        drawn = _bar(total / top) + _bar(unanswered / top, "unanswered")
        if total and (len(numbers) <= 16 or index == heights.index(top)):
            drawn += f'<text x="50%" y="{97 - 86 * total / top:.1f}%">{total:,}</text>'
        below = f"<small>{label}</small>" if index % every == every // 2 else ""
        bars.append(
            f'<li title="{words}"><svg role="img" aria-label="{words}">{drawn}</svg>{below}'
        )
    return Markup(
        f'<header><h2>Conversations a {unit.name}</h2><small class="key">All</small>'
        f'<small class="key unanswered">Unanswered</small></header>'
        f'<ol class="bars">{"</li>".join(bars)}</li></ol>'
    )


def busy_hours(report: Report) -> Markup:
    """Messages by hour, with a row for each day of the week if the chat has several."""
    if not any(report.hours):
        return Markup()
    by_day = report.week is not None and len(report.days) > 1
    rows = dict(zip(WEEKDAYS, report.week or (), strict=True)) if by_day else {"": report.hours}
    top = max(map(max, rows.values()))
    lines = []
    for day, hours in rows.items():
        cells = "".join(
            f'<i class="shade-{-(-_SHADES * messages // top)}" '
            f'title="{f"{day} {hour:02}:00".strip()}: {count(messages, "message")}"></i>'
            for hour, messages in enumerate(hours)
        )
        lines.append(f"<small>{day[:3]}</small>{cells}")
    scale = "".join(f'<small class="hour">{hour:02}:00</small>' for hour in range(0, 24, 6))
    return Markup(
        '<div class="hours" role="img" aria-label="Messages by hour">'
        f"{''.join(lines)}<small></small>{scale}</div>"
    )


def _bar(share: float, kind: str = "all") -> str:
    height = 86 * share  # The rest is room for a number.
    return f'<rect class="{kind}" y="{100 - height:.1f}%" height="{height:.1f}%" width="100%"/>'


def _label(start: dt.date, unit: str, *, few: bool) -> str:
    if unit == "year":
        return str(start.year)
    if unit == "month":
        return f"{MONTHS[start.month - 1]} {start.year}"
    if unit == "day" and few:
        return f"{WEEKDAYS[start.weekday()][:3]} {start.day}"
    return f"{start.day} {MONTHS[start.month - 1]}"
