"""Times that name their zone."""

import datetime as dt

import pytest

from unbraid import UnbraidError


def table(*times):
    return "time,author,text\n" + "".join(f'"{t}",ana,line {n}\n' for n, t in enumerate(times))


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-05 18:00 CET",
        "2024-03-05 09:00:00 PST",
        "Mar 5, 2024 at 12:00 PM (EST)",
        "05.03.2024 18:00 Uhr MEZ",
        "2024-03-06 02:00 JST",
        "2024-03-05 18:00 Europe/Berlin",
        "2024-03-05 9:00 AM PT",
        "2024-03-05 09:00 Pacific Standard Time",
        "Tue Mar  5 18:00:00 CET 2024",
        "2024-03-05 22:30 +05:30 (IST)",
    ],
)
def test_a_zone_with_one_meaning_is_honoured(read, written):
    [message] = read(table(written), "chat.csv")
    assert message.time == dt.datetime(2024, 3, 5, 17, tzinfo=dt.UTC)


@pytest.mark.parametrize("day", ["2024-03-05 ", ""])
def test_an_answer_from_another_zone_follows_its_question(read, day):
    messages = read(table(f"{day}18:00 CET", f"{day}09:05 PST"), "chat.csv")
    assert [(m.text, f"{m.time:%H:%M}") for m in messages] == [
        ("line 0", "17:00"),
        ("line 1", "17:05"),
    ]


@pytest.mark.parametrize("names", [("IST", "IST"), ("CST", "CDT")])
def test_a_doubtful_zone_on_its_own_stays_as_written(read, names):
    cells = [f"2024-03-09 18:00 {names[0]}", f"2024-03-11 18:00 {names[1]}"]
    assert [(m.time.hour, m.time.tzinfo) for m in read(table(*cells), "c.csv")] == [(18, None)] * 2


@pytest.mark.parametrize("other", [" CET", " CST", " UTC", "+02:00"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_doubtful_zone_among_others_is_refused_by_name(read, other, order):
    times = ["2024-03-05 18:00 IST"] * 500 + [f"2024-03-05 18:05{other}"]
    with pytest.raises(UnbraidError, match=r'c.csv: the zone "(IST|CST)"'):
        read(table(*times[::order]), "c.csv")
