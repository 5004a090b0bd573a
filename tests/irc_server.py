"""IRC servers on loopback: a real InspIRCd, and a scripted stand-in for logins and refusals."""

import base64
import socket
import socketserver
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from live_helpers import PATIENCE, real_program, wait_until

_CONFIG = """
<server name="irc.test" description="test" network="test"> <dns server="127.0.0.1">
<path moduledir="{root}/usr/lib/inspircd/modules" configdir="{folder}" datadir="{folder}"
      logdir="{folder}" runtimedir="{folder}">
<module name="cap"> <module name="ircv3_servertime"> <module name="ssl_gnutls">
<module name="ircv3_msgid"> <module name="ircv3_ctctags">
<sslprofile name="tls" provider="gnutls" certfile="cert.pem" keyfile="key.pem">
<bind address="127.0.0.1" port="{port}">
<bind address="127.0.0.1" port="{tls_port}" sslprofile="tls">
<connect allow="*" resolvehostnames="no" localmax="500" globalmax="500" pingfreq="900"
         threshold="100000" commandrate="100000000" recvq="1M">
"""


class Inspircd:
    def __init__(self, folder):
        root = real_program("UNBRAID_TEST_INSPIRCD", "needs InspIRCd: source .ci/irc.sh")
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            self.port, self.tls_port = a.getsockname()[1], b.getsockname()[1]
        self.certificate = folder / "cert.pem"
        request = "req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem"
        subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(
            ["openssl", *request.split(), *subject], cwd=folder, check=True, capture_output=True
        )
        config = folder / "ircd.conf"
        config.write_text(_CONFIG.format(root=root, folder=folder, **vars(self)))
        program = Path(root, "usr/sbin/inspircd")
        self._command = [program, "--config", config, "--nofork", "--nopid", "--runasroot"]
        self._speakers, self.heard = {}, {}

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._is_up)

    def stop(self):
        self._process.kill()
        self._process.wait()
        while self._speakers:
            self._speakers.popitem()[1].close()

    def send(self, nick, line):
        """Have someone in #help send a command, and wait until the server has passed it on."""
        if nick not in self._speakers:
            with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
                self._speakers[nick] = connection.makefile("rwb")
            login = f"CAP REQ message-tags\r\nNICK {nick}\r\nUSER user 0 * :user\r\nCAP END"
            self._exchange(nick, login.encode(), b" 001 ")
            self._exchange(nick, b"JOIN #Help", b" 366 ")
        self._exchange(nick, line + b"\r\nPING done", b"done\r\n")

    def _exchange(self, nick, request, end):
        stream = self._speakers[nick]
        stream.write(request + b"\r\n")
        stream.flush()
        while end not in (line := stream.readline()):
            assert line, f"the server dropped {nick}"
            self.heard.setdefault(nick, []).append(line.decode().rstrip())

    def _is_up(self):
        assert self._process.poll() is None, "InspIRCd did not start"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@contextmanager
def scripted(*visits, password=None):
    """A stand-in. Each visit is the lines that one connection gets once it asks to join.

    It lists its capabilities on two lines, as Ergo does, and hangs up after every visit but the
    last. Yields its port and the lines that it has heard.
    """
    heard, remaining = [], list(visits)
    login = base64.b64encode(f"\0unbraid\0{password}".encode()).decode()
    replies = {
        "CAP LS": f":s CAP * LS * :{'sasl=PLAIN ' if password else ''}message-tags\r\n"
        ":s CAP * LS :server-time",
        "CAP END": ":s 001 unbraid :Welcome\r\n:s 422 unbraid :No MOTD",
        "AUTHENTICATE PLAIN": "AUTHENTICATE +",
        f"AUTHENTICATE {login}": ":s 903 unbraid :SASL authentication successful",
        "AUTHENTICATE": ":s 904 unbraid :SASL authentication failed",
    }

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            has_asked = False
            with suppress(OSError):
                for line in self.rfile:
                    heard.append(line := line.decode().strip())
                    reply = next((replies[key] for key in replies if line.startswith(key)), None)
                    if line.startswith("CAP REQ"):
                        reply = f":s CAP * ACK {line.removeprefix('CAP REQ ')}"
                    elif line.startswith("JOIN") and not has_asked:
                        has_asked = True
                        reply = "\r\n".join(remaining.pop(0))
                    if reply:
                        self.wfile.write(f"{reply}\r\n".encode())
                    if has_asked and remaining:
                        self.request.shutdown(socket.SHUT_WR)
                        heard.extend(self.rfile.read().decode().splitlines())
                        return

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1], heard
        finally:
            server.shutdown()
