"""The options that shape the queue, shared by the commands that show one."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from unbraid.chat import Time
    from unbraid.triage import Settings


def _load_settings(context: Any, option: Any, path: str | None) -> "Settings | None":
    from unbraid.triage import Settings

    return None if path is None else Settings.load(path)


def _parse_time(context: Any, option: Any, text: str | None) -> "Time | None":
    import datetime as dt

    if text is None:
        return None
    if text == "now":
        return dt.datetime.now().astimezone()
    try:
        if ":" in text[:3]:
            return dt.time.fromisoformat(text if text[2] == ":" else f"0{text}")
        return dt.datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(
            f'"{text}" is not a time. Write 2026-03-05T09:30, 09:30 or now.'
        ) from None


settings_option = click.option(
    "--settings",
    "--config",
    metavar="FILE",
    callback=_load_settings,
    help="A TOML file with your keywords, bots and team.",
)
at_option = click.option(
    "--at",
    metavar="TIME",
    callback=_parse_time,
    help="The clock: an ISO 8601 time, or now.  [default: the last message's time]",
)
