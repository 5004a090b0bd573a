"""An MCP server that lets an assistant read an inbox. It needs the `mcp` extra."""

from unbraid.errors import require_extra

require_extra("mcp", "The MCP server")

from unbraid.mcp.server import create_server  # noqa: E402

__all__ = ["create_server"]
