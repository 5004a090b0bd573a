"""A Discord server's channels and threads, and which of them are followed."""

import datetime as dt
from collections.abc import Iterable

import discord
from discord.abc import GuildChannel

from unbraid.chat import ChannelInfo, Visibility
from unbraid.errors import UnbraidError
from unbraid.live.address import Address
from unbraid.live.history import CatchUp
from unbraid.live.mirror import Mirror
from unbraid.readers.app_json import Record
from unbraid.readers.formats.discord import Channel
from unbraid.retrying import Transient

_PRIVATE_THREAD = 12
_WITH_THREADS = (discord.TextChannel, discord.ForumChannel)


def invitation(application: int | None, server: str, *, replies: bool = False) -> str:
    """The link that adds the bot to a server, with the least permissions."""
    needed = discord.Permissions(view_channel=True, read_message_history=True)
    needed.update(send_messages=replies, send_messages_in_threads=replies)
    return (
        f"https://discord.com/oauth2/authorize?client_id={application}&scope=bot"
        f"&permissions={needed.value}&guild_id={server}"
    )


class Server:
    def __init__(
        self, client: discord.Client, address: Address, mirror: Mirror, catch_up: CatchUp
    ) -> None:
        self.threads: dict[str, Record] = {}
        self._client, self._address = client, address
        self._mirror, self._catch_up = mirror, catch_up
        if client.get_guild(int(address.place)) is None:
            link = invitation(client.application_id, address.place)
            raise UnbraidError(f"the bot is not in that server. Check the id, or open {link}")

    def connect(self) -> None:
        self.choose_channels()
        self._mirror.connected(f"Discord: {self._guild().name}")

    def add_threads(self, records: Iterable[Record]) -> bool:
        """Take in threads. Returns whether one of them has a new title or new tags."""
        has_changed = False
        for record in records:
            before = self.threads.get(str(record["id"]))
            self.threads[str(record["id"])] = record
            differs = (before and before.get(x) != record.get(x) for x in ("name", "applied_tags"))
            has_changed |= any(differs)
        return has_changed

    def unknown_ids(self) -> list[str]:
        return [name for name in self._address.names if name.isdecimal() and not self.knows(name)]

    def knows(self, place: str) -> bool:
        return place in self.threads or self._channel(place) is not None

    def has_threads(self, id: str) -> bool:
        return isinstance(self._channel(id), _WITH_THREADS)

    def followed(self, place: str) -> ChannelInfo | None:
        return self._mirror.channels.get(self._home_of(place))

    def places_in(self, id: str, archived_since: float) -> list[str]:
        """The ids of a channel and its threads, except threads archived before `archived_since`."""
        threads = [
            place
            for place, thread in self.threads.items()
            if place != id and self._home_of(place) == id and _open_until(thread) >= archived_since
        ]
        is_forum = isinstance(self._channel(id), discord.ForumChannel)
        return [id] * (not is_forum) + sorted(threads, key=int)

    def reader(self, place: str) -> Channel:
        """What converts the messages of a channel or a thread."""
        guild = self._guild()
        if thread := self.threads.get(place):
            parent = self._channel(str(thread["parent_id"]))
            tags = {str(tag.id): tag.name for tag in getattr(parent, "available_tags", ())}
            entry = thread | {
                "categoryId": thread["parent_id"],
                "category": parent and parent.name,
                "tags": [tags[tag] for tag in thread.get("applied_tags") or () if tag in tags],
            }
        else:
            channel = self._channel(place)
            entry = {"id": place, "name": channel.name if channel else place, "type": 0}
        return Channel({"id": guild.id, "name": guild.name}, entry)

    def choose_channels(self) -> None:
        """Follow what the address names or else every public channel, as things now stand."""
        guild, mirror = self._guild(), self._mirror
        places = {str(c.id): c for c in guild.channels if c.type != discord.ChannelType.category}
        infos = [self._info(id, channel) for id, channel in places.items()]
        infos += [self.reader(id).info for id in self.threads if self._home_of(id) == id]
        named = mirror.named(self._address.names, infos, "Check its name, or give its id.")
        chosen = []
        for info in infos:
            assert info.id
            mirror.describe(info)
            channel = places.get(info.id)
            is_visible = not channel or not guild.me or self._may(channel).view_channel
            if info.id in named and not is_visible:
                cure = "Give its role View Channel and Read Message History there."
                mirror.health.report(info.id, f"The bot cannot see #{info.name}. {cure}")
                continue
            mirror.health.clear(info.id)
            is_public = info.visibility is Visibility.PUBLIC
            if info.id in named or (is_public and is_visible and not self._address.names):
                chosen.append(info)
        if_none = (
            "The bot sees no channel that is open to @everyone. Private ones are read only when "
            f"named, as in 'discord://{guild.id}/help,bugs'."
        )
        self._catch_up.choose(chosen, "" if self._address.names else if_none)

    def check_history_permission(self, id: str) -> None:
        """Without it, Discord answers as if the channel were empty."""
        channel = self._channel(id)
        if channel and self._guild().me and not self._may(channel).read_message_history:
            raise UnbraidError("give the bot's role the permission Read Message History there.")

    def _info(self, id: str, channel: GuildChannel) -> ChannelInfo:
        everyone = channel.guild.default_role
        is_public = channel.permissions_for(everyone).view_channel
        return self.reader(id).info._replace(
            visibility=Visibility.PUBLIC if is_public else Visibility.PRIVATE
        )

    def _home_of(self, place: str) -> str:
        """A public thread is a part of its channel, and a private one is a channel by itself."""
        thread = self.threads.get(place)
        return str(thread["parent_id"]) if thread and thread["type"] != _PRIVATE_THREAD else place

    def _may(self, channel: GuildChannel) -> discord.Permissions:
        return channel.permissions_for(channel.guild.me)

    def _channel(self, id: str) -> GuildChannel | None:
        return self._guild().get_channel(int(id))

    def _guild(self) -> discord.Guild:
        guild = self._client.get_guild(int(self._address.place))
        if guild is None or guild.unavailable:
            raise Transient("the server is unavailable")
        return guild


def _open_until(thread: Record) -> float:
    metadata = thread.get("thread_metadata") or {}
    if not metadata.get("archived"):
        return float("inf")
    return dt.datetime.fromisoformat(metadata["archive_timestamp"]).timestamp()
