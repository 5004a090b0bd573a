"""Requests to Discord, through discord.py, with its failures turned into ours."""

from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
import discord
from discord.http import Route

from unbraid.errors import UnbraidError
from unbraid.live.service import Unanswered, network_fault, patiently
from unbraid.retrying import Transient, retry_after

TOKEN = "UNBRAID_DISCORD_TOKEN"

_WRONG_TOKEN = (
    f"the token in {TOKEN} was refused. Copy a new one from the Developer Portal, under Bot, "
    "Reset Token."
)
_NO_INTENT = (
    "the bot may not read what messages say. In the Developer Portal, under Bot, switch on "
    "Message Content Intent."
)


class Forbidden(UnbraidError):
    pass


class Gone(UnbraidError):
    def __init__(self, text: str, code: int) -> None:
        super().__init__(text)
        self.code = code


class Api:
    def __init__(self, client: discord.Client) -> None:
        self._client = client

    async def get(self, path: str, channel: str, **query: Any) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        whole = f"/channels/{{channel_id}}/{path}".rstrip("/")
        return await patiently(self.call, "GET", whole, channel, params=given)

    async def call(self, method: str, path: str, channel: str | None = None, **more: Any) -> Any:
        route = Route(method, path, channel_id=channel)
        return await translated(self._client.http.request, route, **more)


async def translated(call: Callable[..., Awaitable[Any]], *given: Any, **more: Any) -> Any:
    """Call the library, and turn its failures into ours."""
    try:
        return await call(*given, **more)
    except discord.LoginFailure:
        raise UnbraidError(_WRONG_TOKEN) from None
    except discord.ConnectionClosed as error:
        if cure := {4004: _WRONG_TOKEN, 4014: _NO_INTENT}.get(error.code):
            raise UnbraidError(cure) from None
        raise Transient(f"the connection was closed (code {error.code})") from None
    except discord.HTTPException as error:
        raise _fault(error) from None
    except aiohttp.ClientConnectorError as error:
        raise network_fault(error, sent=False) from None
    except (OSError, aiohttp.ClientError, discord.GatewayNotFound) as error:
        raise network_fault(error, sent=True) from None


def _fault(error: discord.HTTPException) -> Exception:
    said = f"Discord answered {error.status}: {error.text[:200]}"
    if error.status == 429:
        return Transient("Discord asks for a pause", wait=retry_after(error.response.headers))
    if error.status >= 500:
        return Unanswered(said)
    if error.status == 404:
        return Gone(said, error.code)
    if error.status == 403:
        return Forbidden(said)
    return UnbraidError(_WRONG_TOKEN if error.status == 401 else said)
