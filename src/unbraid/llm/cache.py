"""Answers that have been paid for, kept on disk."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterable
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any

from unbraid.errors import UnbraidError
from unbraid.llm.base import ChatModel, Reply, Request
from unbraid.private_files import create_private

# The format's version is in the name, so that releases can share a folder.
_FILE_NAME = "llm-answers-v1.sqlite"


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "unbraid"


class Cache:
    """One model's replies. Threads and processes can share it, and a kill loses none.

    A reply can quote chat, so it is filed under one hash of its request and masked with
    another. Once the chat is erased, the cache cannot give it back.
    """

    def __init__(self, folder: str | Path, model: ChatModel) -> None:
        self.path = Path(folder).expanduser() / _FILE_NAME
        self._model = model
        self._lock = threading.Lock()

    def get(self, request: Request) -> Reply | None:
        for (masked,) in self._run("SELECT reply FROM replies WHERE key = ?", self._key(request)):
            try:
                return Reply(*json.loads(self._mask(request, masked)))
            except (ValueError, TypeError):
                break  # A damaged row is asked for again.
        return None

    def put(self, request: Request, reply: Reply) -> None:
        masked = self._mask(request, json.dumps(astuple(reply)).encode())
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?)", self._key(request), masked)

    def drop(self, requests: Iterable[Request]) -> None:
        for request in requests:
            self._run("DELETE FROM replies WHERE key = ?", self._key(request))

    def _key(self, request: Request) -> bytes:
        return self._hash("key", request, 32)

    def _mask(self, request: Request, data: bytes) -> bytes:
        pad = self._hash("mask", request, len(data))
        return bytes(a ^ b for a, b in zip(data, pad, strict=True))

    def _hash(self, purpose: str, request: Request, length: int) -> bytes:
        parts = [request.instructions, request.text, request.max_tokens, request.schema]
        source = json.dumps([purpose, self._model.identity, *parts])
        return hashlib.shake_256(source.encode()).digest(length)

    def _run(self, statement: str, *values: bytes) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise UnbraidError(
                f"{self.path}: the cache of LLM answers cannot be used: "
                f"{getattr(error, 'strerror', error)}. "
                "Delete it if it is damaged, or give another --cache-dir, or --no-cache."
            ) from error

    @cached_property
    def _database(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        create_private(self.path)
        database = sqlite3.connect(
            self.path, timeout=30, isolation_level=None, check_same_thread=False
        )
        database.execute(
            "CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply BLOB) WITHOUT ROWID"
        )
        return database
