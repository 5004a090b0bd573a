"""A TCP relay that a test can cut."""

import socket
import socketserver
from contextlib import suppress
from threading import Event, Thread


class Cable:
    def __init__(self, port):
        self.plugged_in = True
        self.deaf = Event()  # The server's answers no longer get through.
        self._last_words, self._ends = None, set()
        cable = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                if cable.plugged_in:
                    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                        cable._ends |= {self.request, far}
                        Thread(target=cable._pass, args=(far, self.request), daemon=True).start()
                        cable._pass(self.request, far, outward=True)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def go_deaf_after(self, words):
        """Pass on the request that has these words, and then no answer to anything."""
        self._last_words = words.encode()

    def cut(self):
        """Drop every connection. New ones work, unless it is also unplugged."""
        while self._ends:
            with suppress(OSError):
                self._ends.pop().shutdown(socket.SHUT_RDWR)
        self._last_words = None
        self.deaf.clear()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self.cut()

    def _pass(self, source, target, outward=False):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if outward and self._last_words and self._last_words in data:
                    self.deaf.set()
                if outward or not self.deaf.is_set():
                    target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
