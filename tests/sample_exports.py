"""Writes messages as each app or logger would, for the readers' tests and their benchmark.

Each writer takes a folder and messages with UTC times, numeric ids and one-line texts,
and returns the path to read.
"""

import csv
import html
import io
import json
import zlib
from itertools import groupby


def save(path, content):
    """Write text, bytes or, for anything else, JSON."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content, ensure_ascii=False, indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def _log(line, header=""):
    def write(folder, messages):
        lines = (line.format(m.time, m.author, m.text) + "\n" for m in messages)
        return save(folder / "help.log", header.format(messages[0].time) + "".join(lines))

    return write


def _id(name):
    return str(zlib.crc32(name.encode()))


def _record(message):
    return {
        "id": message.id,
        "time": message.time.isoformat(),
        "author": message.author,
        "text": message.text,
        "reply_to": message.reply_to,
    }


def jsonl(folder, messages):
    lines = (json.dumps(_record(m), ensure_ascii=False) + "\n" for m in messages)
    return save(folder / "help.jsonl", "".join(lines))


def json_list(folder, messages):
    return save(folder / "help.json", [_record(m) for m in messages])


def table(folder, messages):
    text = io.StringIO()
    writer = csv.DictWriter(text, _record(messages[0]))
    writer.writeheader()
    writer.writerows(map(_record, messages))
    return save(folder / "help.csv", text.getvalue())


def reddit(folder, messages):
    comments = (
        {
            "id": m.id,
            "author": m.author,
            "body": html.escape(m.text, quote=False),
            "created_utc": int(m.time.timestamp()),
            "subreddit": "help",
            "link_id": "t3_post",
            "parent_id": f"t1_{m.reply_to}" if m.reply_to else "t3_post",
        }
        for m in messages
    )
    return save(folder / "RC_2024-03", "".join(json.dumps(c) + "\n" for c in comments))


def slack(folder, messages):
    users = {name: f"U{n}" for n, name in enumerate(dict.fromkeys(m.author for m in messages))}
    root = folder / "slack"
    save(root / "users.json", [{"id": id, "name": name} for name, id in users.items()])
    save(root / "channels.json", [{"id": "C1", "name": "help"}])
    for day, of_the_day in groupby(messages, lambda m: m.time.date()):
        records = [
            {
                "type": "message",
                "user": users[m.author],
                "ts": f"{m.time.timestamp():.0f}.{int(m.id):06}",
                "text": html.escape(m.text, quote=False),
            }
            for m in of_the_day
        ]
        save(root / "help" / f"{day}.json", records)
    return root


def discord(folder, messages):
    records = [
        {
            "id": m.id,
            "type": "Default",
            "timestamp": m.time.isoformat(),
            "timestampEdited": None,
            "isPinned": False,
            "content": m.text,
            "author": {"id": _id(m.author), "name": m.author, "nickname": m.author, "isBot": False},
            **{part: [] for part in ("attachments", "embeds", "stickers", "reactions", "mentions")},
        }
        for m in messages
    ]
    place = {"guild": {"id": "1", "name": "Kiln"}, "channel": {"id": "2", "name": "help"}}
    return save(
        folder / "discord.json", place | {"messages": records, "messageCount": len(records)}
    )


def telegram(folder, messages):
    records = [
        {
            "id": int(m.id),
            "type": "message",
            "date": f"{m.time:%FT%T}",
            "date_unixtime": f"{m.time.timestamp():.0f}",
            "from": m.author,
            "from_id": f"user{_id(m.author)}",
            "text": m.text,
            "text_entities": [{"type": "plain", "text": m.text}],
        }
        for m in messages
    ]
    chat = {"name": "help", "type": "private_supergroup", "id": 5, "messages": records}
    return save(folder / "result.json", chat)


def matrix(folder, messages):
    events = [
        {
            "type": "m.room.message",
            "room_id": "!help:example.org",
            "sender": m.author,
            "content": {"msgtype": "m.text", "body": m.text},
            "origin_server_ts": int(m.time.timestamp() * 1000),
            "event_id": f"${m.id}",
        }
        for m in messages
    ]
    return save(folder / "matrix.json", {"room_name": "help", "messages": events})


def zulip(folder, messages):
    records = [
        {
            "id": int(m.id),
            "sender_full_name": m.author,
            "content": f"<p>{html.escape(m.text)}</p>",
            "display_recipient": "help",
            "subject": "printers",
            "timestamp": int(m.time.timestamp()),
        }
        for m in messages
    ]
    return save(folder / "zulip.json", {"result": "success", "messages": records})


def teams(folder, messages):
    records = [
        {
            "id": m.id,
            "messageType": "message",
            "createdDateTime": m.time.isoformat(),
            "from": {"user": {"id": _id(m.author), "displayName": m.author}},
            "body": {"contentType": "html", "content": f"<p>{html.escape(m.text)}</p>"},
            "chatId": "19:help@thread.v2",
        }
        for m in messages
    ]
    return save(folder / "help.json", {"value": records})


def google_chat(folder, messages):
    records = [
        {
            "creator": {"name": m.author, "email": f"{_id(m.author)}@example.org"},
            "created_date": f"{m.time:%A, %B %d, %Y at %I:%M:%S\u202f%p} UTC",
            "text": m.text,
            "topic_id": f"t{m.id}",
            "message_id": f"AAAA/t{m.id}/t{m.id}",
        }
        for m in messages
    ]
    save(folder / "Groups/Space AAAA/group_info.json", {"name": "help", "members": []})
    save(folder / "Groups/Space AAAA/messages.json", {"messages": records})
    return folder / "Groups"


def messenger(folder, messages):
    records = [
        {
            "sender_name": m.author.encode().decode("latin-1"),
            "timestamp_ms": int(m.time.timestamp() * 1000),
            "content": m.text.encode().decode("latin-1"),
        }
        for m in reversed(messages)
    ]
    chat = {"participants": [], "messages": records, "title": "help", "thread_path": "inbox/help_1"}
    return save(folder / "help_1/message_1.json", json.dumps(chat, indent=2))


def mattermost(folder, messages):
    lines = [
        {"type": "version", "version": 1},
        {"type": "channel", "channel": {"team": "kiln", "name": "help", "type": "O"}},
    ]
    for m in messages:
        post = {"team": "kiln", "channel": "help", "user": m.author, "message": m.text}
        post["create_at"] = int(m.time.timestamp() * 1000) + int(m.id) % 1000
        lines.append({"type": "post", "post": post})
    return save(folder / "import.jsonl", "".join(json.dumps(line) + "\n" for line in lines))


def telegram_html(folder, messages):
    page = '<!DOCTYPE html>\n<html><div class="text bold">\nhelp\n</div><div class="history">\n'
    page += "".join(
        f'<div class="message default clearfix" id="message{m.id}">\n<div class="body">\n'
        f'<div class="pull_right date details" title="{m.time:%d.%m.%Y %T} UTC+00:00"></div>\n'
        f'<div class="from_name">\n{html.escape(m.author)}\n</div>\n'
        f'<div class="text">\n{html.escape(m.text)}\n</div>\n</div>\n</div>\n'
        for m in messages
    )
    return save(folder / "messages.html", page + "</div></html>\n")


def parquet(folder, messages):
    import pyarrow.parquet

    rows = [_record(m) | {"time": m.time} for m in messages]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "help.parquet")
    return folder / "help.parquet"


_FRAME = "=" * 62 + "\n"
WRITERS = {
    "ubuntu": _log("[{:%H:%M}] <{}> {}"),
    "znc": _log("[{:%T}] <{}> {}"),
    "irssi": _log("{:%H:%M} < {}> {}", "--- Log opened {:%a %b %d %T %Y}\n"),
    "weechat": _log("{:%F %T}\t{}\t{}"),
    "hexchat": _log("{:%b %d %T} <{}>\t{}", "**** BEGIN LOGGING AT {:%a %b %d %T %Y}\n"),
    "supybot": _log("{:%FT%T%z}  <{}> {}"),
    "whatsapp-android": _log("{:%m/%d/%y, %I:%M\u202f%p} - {}: {}"),
    "whatsapp-iphone": _log("[{:%d.%m.%y, %T}] {}: {}\r"),
    "jsonl": jsonl,
    "json": json_list,
    "csv": table,
    "reddit": reddit,
    "slack": slack,
    "discord": discord,
    "telegram": telegram,
    "matrix": matrix,
    "zulip": zulip,
    "teams": teams,
    "google-chat": google_chat,
    "messenger": messenger,
    "mattermost": mattermost,
    "telegram-html": telegram_html,
    "parquet": parquet,
    "discord-txt": _log(
        "[{:%m/%d/%Y %I:%M %p}] {}\n{}\n\n",
        f"{_FRAME}Guild: Kiln\nChannel: Support / help\n{_FRAME}\n",
    ),
    "zoom": _log("{:%F %T} From {} to Everyone:\n\t{}\n\t"),
}
