"""IRC logs and WhatsApp's text exports."""

import datetime as dt
import zipfile

import pytest
from babel.dates import format_date, format_skeleton

import unbraid
from sample_exports import save
from unbraid import UnbraidError
from unbraid.readers.line_reader import LineReader


def seen(messages):
    return [(m.to_dict()["time"], m.author, m.text, m.system) for m in messages]


@pytest.mark.parametrize(
    ("line", "time", "author", "text", "system"),
    [
        ("[09:19] <ana> a <b> c", "09:19:00", "ana", "a <b> c", False),
        ("[09:19] <g[r] eek>", "09:19:00", "g[r]eek", "", False),
        ("[09:19] <ana>    indented", "09:19:00", "ana", "   indented", False),
        ("[09:19] <ana> a\u2028b\x85c\x1cd", "09:19:00", "ana", "a\u2028b\x85c\x1cd", False),
        ("[09:19] <\x0304ana\x0f> \x02a\x02 \x0304,01b\x03, c", "09:19:00", "ana", "a b, c", False),
        ("[9:19 PM] <@ana> hi", "21:19:00", "ana", "hi", False),
        ("[09:19]\xa0<ana>\xa0\x1b[1mhi\x1b[0m", "09:19:00", "ana", "hi", False),
        ("09:19:02< ana> hi", "09:19:02", "ana", "hi", False),
        ("[09:19]  * ana has left the building", "09:19:00", "ana", "has left the building", False),
        ("[09:19] -ana:#help- hi", "09:19:00", "ana", "hi", False),
        ("09:19 -!- ana [a@h] has quit [bye]", "09:19:00", "ana", "ana [a@h] has quit [bye]", True),
        ("[09:19:02] *** Joins: ana (a@h)", "09:19:02", "ana", "Joins: ana (a@h)", True),
        ("=== ana kicks the router", None, "ana", "kicks the router", False),
        ("=== ana was kicked off #a by bo", None, "ana", "ana was kicked off #a by bo", True),
        ("=== ana entered the room.", None, "ana", "ana entered the room.", True),
        ("[09:19] * ana (a@h) Quit (Ping)", "09:19:00", "ana", "ana (a@h) Quit (Ping)", True),
        ("[09:19] * ana (a@h) part bye", "09:19:00", "ana", "ana (a@h) part bye", True),
        ("[09:19] * ana nick ana_", "09:19:00", "", "ana nick ana_", True),
        ("[09:19] * Retrieving #a modes...", "09:19:00", "", "Retrieving #a modes...", True),
        ("[09:19] Action: ana nods", "09:19:00", "ana", "nods", False),
        ("[09:19] ana (a@h) left irc: bye", "09:19:00", "ana", "ana (a@h) left irc: bye", True),
        ("[15/03/2024 09:19] <ana> hi", "2024-03-15T09:19:00", "ana", "hi", False),
        ("<ana> no time here", None, "ana", "no time here", False),
        ("2024-03-05T09:19:02+0100  <ana> hi", "2024-03-05T08:19:02+00:00", "ana", "hi", False),
        ("[2024-03-05T09:19:02.000Z] <ana> hi", "2024-03-05T09:19:02+00:00", "ana", "hi", False),
        ("2024-03-05 09:19:02\t@ana\t<b>\tc", "2024-03-05T09:19:02", "ana", "<b>\tc", False),
        ("2024-03-05 09:19:02\t *\t@ana nods", "2024-03-05T09:19:02", "ana", "nods", False),
        ("2024-03-05 09:19:02\t=!=\t<a> b", "2024-03-05T09:19:02", "", "<a> b", True),
        ("2024-03-05 09:19:02\t<ana>\thi", "2024-03-05T09:19:02", "ana", "hi", False),
        ("Mar 05 09:19:02 *\tana sets mode +m", "09:19:02", "ana", "ana sets mode +m", True),
        ("rust 2018-05-29 [21:20:37] <ana>\t hi ", "2018-05-29T21:20:37", "ana", "hi", False),
    ],
)
def test_an_irc_line_reads_the_same_after_any_other(read, line, time, author, text, system):
    for before in "[09:00] <bo> hi", "2024-03-05 09:00:00\tbo\thi", "2024-03-05T09:00  <bo> hi":
        assert seen(read(f"{before}\n{line}\n"))[1:] == [(time, author, text, system)]


def test_headers_give_the_day_and_are_not_messages(read):
    irssi = "--- Log opened Di Mär 05 23:50:12 2024\n23:52 < a> x\n--- Day changed Do Mär 07 2024\n"
    hexchat = "**** BEGIN LOGGING AT Sun Dec 31 23:50:00 2023\n\nDec 31 23:59:30 <a>\tx\n"
    messages = read(f"{irssi}00:03 < b> y\n{hexchat}Jan 01 00:00:15 <b>\ty\n")
    assert [(m.id, f"{m.time:%F %H:%M}") for m in messages] == [
        ("1", "2024-03-05 23:52"),
        ("3", "2024-03-07 00:03"),
        ("6", "2023-12-31 23:59"),
        ("7", "2024-01-01 00:00"),
    ]


@pytest.mark.parametrize(
    "name",
    [
        *("#a_202403{}.log.txt", "#a.log.2024-03-{}", "#a.log.{}Mar2024", "#a-{}.03.2024.log"),
        *("#a/2024/03/{}.txt", "#a/2024-03/{}.log", "#a/2024/03-{}.log", "%23a.2024-03-{}.log"),
        *("#a/2024-03-{}.Tue.log", "#a.202403{}.log.gz"),
    ],
)
def test_a_daily_logs_name_gives_its_channel_and_its_day(tmp_path, name):
    for day in "05", "06":
        save(tmp_path / name.format(day), f"[10:00] <ana> on {day}\n")
    assert [(m.channel, m.time.day) for m in unbraid.read(tmp_path)] == [("#a", 5), ("#a", 6)]


def test_annotation_files_are_passed_over(tmp_path, caplog):
    log = save(tmp_path / "a.raw.txt", "[10:00] <ana> hi\n")
    labels = save(tmp_path / "a.annotation.txt", "0 0 -\n")
    assert len(list(unbraid.read(tmp_path))) == len(list(unbraid.read([labels, log]))) == 1
    assert not caplog.text


def test_a_bots_log_and_a_swedish_iphone_are_told_apart(read):
    log = "[2024-03-05 10:00:00] ana: hi: all\n[2024-03-05 10:01:00] {}\n"
    bot = read(log.format("bo, quitting. (Ping timeout: 240 seconds)"))
    assert [(m.author, m.system) for m in bot] == [("ana", False), ("", True)]
    phone = read(log.format("Bo Ek: two\nlines"))
    assert [(m.author, m.text) for m in phone] == [("ana", "hi: all"), ("Bo Ek", "two\nlines")]


def test_the_day_goes_on_after_a_rotation():
    before, after = LineReader(), LineReader()
    before.feed(b"--- Log opened Tue Mar 05 23:50:12 2024\n23:52 < a> x\n")
    after.calendar = before.calendar
    assert f"{after.feed(b'00:01 < b> y')[0].time}" == "2024-03-06 00:01:00"


def test_hexchat_months_in_an_unknown_language_follow_from_the_days(read):
    header = "**** НАЧАЛО ЗАПИСИ Sun Dec 31 23:50:00 2023\n"
    messages = read(f"{header}дек 31 23:59:30 <a>\tx\nянв 01 00:00:15 <b>\ty\n")
    assert [f"{m.time:%F}" for m in messages] == ["2023-12-31", "2024-01-01"]


def test_a_log_keeps_its_order_when_the_clock_wraps(read):
    messages = read("[23:58] <a> one\n[00:01] <b> two\n[12:59] <a> three\n[01:00] <b> four\n")
    assert [m.text for m in messages] == ["one", "two", "three", "four"]


def test_each_line_of_a_log_has_its_own_encoding(read):
    messages = read(
        b"[10:00] <a> r\xc3\xa9sum\xc3\xa9\r\n[10:01] <b> caf\xe9 \x93x\x94\r\n\xff\xfe\n"
    )
    assert [m.text for m in messages] == ["résumé", "café “x”"]


def test_lines_that_are_not_irc_are_counted_and_reported(read, caplog):
    messages = read("[10:00] <a> one\nstray words\n[99:99] <a> x\n[10:01] <b> two\n")
    assert [m.id for m in messages] == ["0", "3"]
    assert "skipped 2 line(s) that are not IRC, from line 2" in caplog.text


def test_known_bots_and_the_users_bots_are_marked(read):
    messages = read("[10:00] <ubottu> a\n[10:00] <Bell> b\n[10:00] <abbot> c\n", bots=["bell"])
    assert [m.bot for m in messages] == [True, True, False]


@pytest.mark.parametrize(
    "log",
    [
        "--- Log opened Tue Mar 05 23:50:12 2024\n23:52 < a> \x02x\n\n00:01 -!- b has quit\n",
        '\ufeff{"text": "a", "channel": "x"}\r\n\n{"text": "b", "id": 7}\n{"Message": "c"}\n',
    ],
)
def test_reading_a_line_at_a_time_gives_what_read_gives(tmp_path, log):
    path = save(tmp_path / "#help.log", log)
    reader = LineReader(path)
    with path.open("rb") as lines:
        assert [m for line in lines for m in reader.feed(line)] == list(unbraid.read(path))


def test_a_bad_line_does_not_stop_a_followed_log(caplog):
    messages = LineReader().feed(b'{"text": "a"}\n{"text": \n{"text": "b"}\n')
    assert [(m.id, m.text) for m in messages] == [("0", "a"), ("1", "b")]
    assert "standard input, line 2" in caplog.text


@pytest.mark.parametrize(
    "header",
    [
        "15/03/2024, 21:05 - ",
        "3/15/24, 9:05\u202fPM - ",
        "15/3/2024 9:05 p.\u00a0m. - ",
        "15.03.24, 9:05 nachm. - ",
        "15-03-2024 21:05 - ",
        "15.3.2024 klo 21.05 - ",
        "15/03/2024 à 21:05 - ",
        "15/03/24 21.05 - ",
        "2024/3/15 下午9:05 - ",
        "2024. 3. 15. 오후 9:05 - ",
        "١٥\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - ",
        "[15/3/2567 21:05:00] ",
        "[15/3/67 BE 21:05:00] ",
        "[۱۴۰۲/۱۲/۲۵، ۲۱:۰۵:۰۰] ",
        "[1445/9/5 AH, 9:05:00 PM] ",
        "[R6/03/15 21:05:00] ",
        "[民國113/3/15 晚上9:05:00] ",
        "[\u200f15/\u200e3/24,\u200e 21:05:00\u200e]\u200e ",
        "15/3/24, 9:05 de la noche - ",
        "15/3/24, रात 9:05 - ",
        "2024-03-15, 21 h 05 - ",
        "21:05 15/3/24 - ",
        "9:05 PM, Mar 15, 2024 - ",
        "15 mars 2024 à 21:05 - ",
        "15.03.24 21:05:00: ",
        "[2024-03-15, 9:05:00 pm] ",
        "\ufeff\u200e[15/03/2024, 21:05:00] ",
    ],
)
def test_whatsapp_is_read_in_any_locale(read, header):
    messages = read(f"{header}ana: one: two\r\n{header}\u202a+1 555\u202c: \u200ex omitted\r\n")
    assert seen(messages) == [
        ("2024-03-15T21:05:00", "ana", "one: two", False),
        ("2024-03-15T21:05:00", "+1 555", "x omitted", False),
    ]


@pytest.mark.parametrize(
    "locale",
    [
        "ar",
        "bg",
        "cs",
        "de",
        "el",
        "en_CA",
        "es",
        "fi",
        "fr_CA",
        "hi",
        "id",
        "ja",
        "ko",
        "ms",
        "pt",
        "ru",
        "sq",
        "sv",
        "ta",
        "th",
        "tr",
        "vi",
        "zh",
        "zh_Hant",
    ],
)
@pytest.mark.parametrize("clock", ["Hm", "hm", "Bhm"])
def test_whatsapp_times_as_cldr_writes_them(read, locale, clock):
    times = [
        dt.datetime(2024, 3, 15 + hour // 12, hour, 5) for hour in (0, 3, 9, 11, 12, 14, 19, 23)
    ]
    stamps = (
        f"{format_date(t, 'short', locale)}, {format_skeleton(clock, t, locale=locale)}"
        for t in times
    )
    assert [m.time for m in read("".join(f"{stamp} - ana: hi\n" for stamp in stamps))] == times


def test_a_short_year_at_either_end_is_found_or_asked_for(read):
    line = "{} 下午9:05 - ana: hi\n"
    for days in ("15/3/24", "16/3/24"), ("24/3/15", "24/3/16"):
        assert read("".join(map(line.format, days)))[0].time.date() == dt.date(2024, 3, 15)
    with pytest.raises(UnbraidError, match="--date-order dmy or ymd"):
        read(line.format("24/3/15"))


def test_unknown_words_for_the_parts_of_the_day_are_refused(read):
    with pytest.raises(UnbraidError, match=r"line 2.*parts of the day are unknown"):
        read("15/03/24, 9:05 qzx - ana: hi\n15/03/24, 2:05 xzq - bo: hi\n")


def test_whatsapp_lines_without_the_files_own_header_continue_a_message(read):
    pasted = "18/03/2024, 9:05 at the hall - bring: pegs\n"
    pasted += "look:\n\n[14/03/2024, 10:00:00] bo: hi\n14.03.24, 10:00 - bo: hi\n[10:00] <bo> hi"
    messages = read(f"18/03/2024, 12:00 AM - ana: \n{pasted}\n18/03/2024, 12:02 PM - bo: ok")
    assert [(m.id, m.time.hour, m.text) for m in messages] == [
        ("0", 0, f"\n{pasted}"),
        ("7", 12, "ok"),
    ]


@pytest.mark.parametrize(
    ("days", "months"),
    [
        (["02/03/24", "13/03/24"], [3, 3]),
        (["03/02/24", "03/13/24"], [3, 3]),
        (["11/03/24", "02/04/24"], [3, 4]),
        (["03.04.24"], [4]),
        (["04/04/24"], [4]),
        (["24/03/15", "24/03/16", "24/03/18"], [3, 3, 3]),
    ],
)
def test_the_whole_file_settles_the_order_of_dates(read, days, months):
    messages = read("".join(f"{day}, 10:00 - ana: hi\n" for day in days))
    assert [(m.time.year, m.time.month) for m in messages] == [(2024, month) for month in months]


def test_a_date_in_doubt_is_refused_with_the_option_that_settles_it(read):
    with pytest.raises(UnbraidError, match="chat: 03/04/24 can be 3 April or 4 March; pass --date"):
        read("03/04/24, 10:00 - ana: hi\n")
    assert read("03/04/24, 10:00 - ana: hi\n", date_order="mdy")[0].time.month == 3


def test_android_events_have_no_name(read):
    lines = ["ana hat bo hinzugefügt.", 'ana created group "Trip: May"', 'bo "B" Li: hi', "bo:"]
    messages = read("".join(f"16.03.24, 14:00 - {line}\n" for line in lines))
    assert [(m.author, m.system) for m in messages] == [
        *[("", True)] * 2,
        ('bo "B" Li', False),
        ("bo", False),
    ]


def test_an_iphones_mark_starts_events_and_media_alike(tmp_path):
    lines = {
        "Chor: \u200eNachrichten sind verschlüsselt.": True,
        "bo: \u200ebo ist beigetreten": True,
        "bo: \u200eThis message was deleted.": False,
        "bo: \u200eLocation: https://maps.example/?q=1,2": False,
        "bo: \u200eVoice call, 2 min": False,
        "bo: \u200eDu hast selbstlöschende Nachrichten für alle deaktiviert.": True,
        "bo: \u200eQuesto messaggio è stato eliminato.": False,
        "bo: \u200fمن لديه مفتاح المخزن في الحديقة اليوم؟": False,
        "bo: ana added you": False,
    }
    with zipfile.ZipFile(tmp_path / "WhatsApp Chat - Chor.zip", "w") as archive:
        archive.writestr("_chat.txt", "".join(f"[14.08.24, 21:00:10] {x}\r\n" for x in lines))
        archive.writestr("00000012-PHOTO.jpg", b"\xff\xd8\0")
    messages = list(unbraid.read(archive.filename))
    assert [m.system for m in messages] == list(lines.values())
    assert {m.channel for m in messages} == {"Chor"}


@pytest.mark.parametrize(
    "note",
    ["Se eliminó este mensaje.", "Eliminaste este mensaje", "\u200eThis message was deleted."],
)
def test_a_deleted_whatsapp_message_keeps_its_row_but_has_no_text(read, note):
    said = ["hola", note, "se eliminó este mensaje sin querer"]
    messages = read("".join(f"16/03/24, 14:00 - bo: {text}\n" for text in said))
    assert [(m.text, m.system) for m in messages] == [(said[0], 0), ("", 0), (said[2], 0)]


def test_a_whatsapp_message_deleted_between_two_exports_counts_once(tmp_path):
    def export(name, last):
        path = tmp_path / f"WhatsApp Chat with {name}.txt"
        said = ["who has the key to the shed?", "I left it under the mat", "thanks a lot", last]
        path.write_text("".join(f"16/03/24, 14:0{n} - bo: {x}\n" for n, x in enumerate(said)))
        return path

    paths = [export("bo", "the code is 1234"), export("bo (1)", "This message was deleted")]
    for order in paths, paths[::-1]:
        assert [m.text for m in unbraid.read(order)][2:] == ["thanks a lot", ""]
