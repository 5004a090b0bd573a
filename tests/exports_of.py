"""The same records, as each app would export them."""

import datetime as dt
import json


def moment(r):
    return dt.datetime.fromisoformat(r["time"])


def whatsapp(records):
    return "".join(f"{moment(r):%Y-%m-%d, %H:%M} - {r['author']}: {r['text']}\n" for r in records)


def irc(records):
    return "".join(f"{moment(r):%Y-%m-%d %H:%M} <{r['author']}> {r['text']}\n" for r in records)


def undated_irc(records):
    return "".join(f"[{moment(r):%H:%M}] <{r['author']}> {r['text']}\n" for r in records)


def table(records):
    lines = (f'{moment(r):%Y-%m-%d %H:%M},{r["author"]},"{r["text"]}"\n' for r in records)
    return "time,author,text\n" + "".join(lines)


def json_lines(records):
    return "".join(json.dumps(r) + "\n" for r in records)


def slack(records):
    stamps = {r["id"]: f"{moment(r).timestamp():.6f}" for r in records}
    return json.dumps(
        [
            {"type": "message", "ts": stamps[r["id"]], "user": r.get("person", r["author"])}
            | {"text": r["text"], "user_profile": {"display_name": r["author"]}}
            for r in records
        ]
    )


def discord(records, server="1", name="general"):
    messages = [
        {"id": r["id"], "type": "Default", "timestamp": r["time"], "content": r["text"]}
        | {"author": {"id": r.get("person", r["author"]), "name": r["author"]}}
        | ({"reference": {"messageId": r["reply_to"]}} if "reply_to" in r else {})
        for r in records
    ]
    channel = {"id": f"{server}0", "name": name, "type": "GuildTextChat"}
    guild = {"id": server, "name": f"server {server}"}
    return json.dumps({"guild": guild, "channel": channel, "messages": messages})


def telegram(records):
    messages = [
        {"id": int(r["id"]) + 1, "type": "message", "date": r["time"][:19], "text": r["text"]}
        | {"date_unixtime": str(int(moment(r).timestamp())), "from": r["author"]}
        | {"from_id": f"user{r.get('person', r['author'])}"}
        for r in records
    ]
    return json.dumps({"name": "club", "type": "private_group", "id": 7, "messages": messages})


def zulip(records):
    messages = [
        {"id": int(r["id"]), "timestamp": int(moment(r).timestamp()), "content": r["text"]}
        | {"sender_full_name": r["author"], "display_recipient": "help", "type": "stream"}
        | {"stream_id": 3, "subject": "" if int(r["id"]) % 3 else f"topic {int(r['id']) % 4}"}
        for r in records
    ]
    return json.dumps({"result": "success", "messages": messages})


def matrix(records):
    messages = [
        {"type": "m.room.message", "event_id": f"${r['id']}", "room_id": "!r:example.org"}
        | {
            "sender": f"@{r['author']}:example.org",
            "content": {"msgtype": "m.text", "body": r["text"]},
        }
        | {"origin_server_ts": int(moment(r).timestamp() * 1000)}
        for r in records
    ]
    return json.dumps({"room_name": "help", "messages": messages})
