"""A community on a real InspIRCd."""

import re

from services.cable import Cable


class Irc:
    app = "irc"
    has_history = has_deletions = has_edits = backdates = False
    has_threads = True

    def __init__(self, server):
        self.server, self.cable, self.secrets = server, Cable(server.port), {}
        self.address = f"irc://127.0.0.1:{self.cable.port}/#help"
        server.send("op", b"PING first")  # Whoever comes first runs the channel.

    def close(self):
        self.cable.close()

    def say(self, author, text, reply_to=None):
        tag = f"@+draft/reply={reply_to} " if reply_to else ""
        self.server.send(author, f"{tag}PRIVMSG #help :{text}".encode())
        return re.search(r"msgid=([^; ]+)", self._heard(f":{author}!")[-1])[1]

    @property
    def posts(self):
        return self._heard(":unbraid")

    def replies(self):
        found = (re.search(r"\+reply=([^; ]+).* :(?:\w+: )?(.*)", line) for line in self.posts)
        return [(each[2], each[1]) for each in found]

    def forbid_posting(self):
        self.server.send("op", b"MODE #help +m")

    def _heard(self, source):
        self.server.send("op", b"PING now")
        return [line for line in self.server.heard["op"] if source in line and " PRIVMSG " in line]
