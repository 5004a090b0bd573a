"""The options that shape the queue, shared by the commands that show one."""

from typing import TYPE_CHECKING, Any

import click

from unbraid.sqlite_file import is_store

if TYPE_CHECKING:
    from unbraid.chat import Time
    from unbraid.triage import Settings


def settings_of_store(files: tuple[str, ...]) -> "Settings | None":
    """The settings that a store was last given, if the input is one."""
    if len(files) != 1 or not is_store(files[0]):
        return None
    from unbraid.store import Store

    with Store(files[0], read_only=True) as store:
        return store.settings


def _load_settings(context: Any, option: Any, path: str | None) -> "Settings | None":
    if path is None:
        return None
    from unbraid.triage import Settings

    return Settings.load(path)


def _parse_time(context: Any, option: Any, text: str | None) -> "Time | None":
    import datetime as dt

    from unbraid.readers.times import parse_moment

    if text == "now":
        return dt.datetime.now().astimezone()
    return None if text is None else parse_moment(text)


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
    help="The clock: 2026-03-05T09:30, 09:30 or now.  [default: the last message's time]",
)
answers_from_option = click.option(
    "--answers-from",
    metavar="CHANNEL",
    multiple=True,
    help="Offer this channel's answers in every channel, not only in its own. Repeatable.",
)
