"""The web inbox and the HTTP API over a store."""

from unbraid.web.app import create_app
from unbraid.web.server import serve

__all__ = ["create_app", "serve"]
