"""A connection to PlusServer that reconnects by itself. It sends only requests for status."""

import socket
import time

from rig_ros.optical_tracker.igtl import GET_STATUS, Parser, StreamError, Transform

_WAIT_S, _RETRY_S, _ASK_EVERY_S, _SILENT_S = 0.05, 0.5, 0.5, 2.0


class PlusClient:
    def __init__(self, host: str, port: int):
        self._address = host, port
        self._socket: socket.socket | None = None
        self._parser, self._retry_at, self._heard_at = Parser(), 0.0, 0.0
        self._asked_at = 0.0
        self.problem = "not connected yet"
        """Empty while connected."""

    def poll(self) -> list[Transform]:
        """What has arrived, after a short wait if nothing has."""
        try:
            if self._socket:
                return self._receive(self._socket)
            if time.monotonic() < self._retry_at:
                time.sleep(_WAIT_S)
            else:
                self._socket = socket.create_connection(self._address, timeout=0.3)
                self._socket.settimeout(_WAIT_S)
                self._parser, self._heard_at, self.problem = Parser(), time.monotonic(), ""
        except (OSError, UnicodeError, StreamError) as error:
            self.close()
            self.problem = "no PlusServer at {}:{}: {}".format(*self._address, error)
            self._retry_at = time.monotonic() + _RETRY_S
        return []

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _receive(self, connection: socket.socket) -> list[Transform]:
        try:
            data = connection.recv(1 << 16)
        except TimeoutError:
            # With every marker hidden Plus is silent, so only no answer means a pulled cable.
            now = time.monotonic()
            if now - self._heard_at > _SILENT_S:
                raise
            if now - max(self._heard_at, self._asked_at) > _ASK_EVERY_S:
                connection.sendall(GET_STATUS)
                self._asked_at = now
            return []
        if not data:
            raise ConnectionError("it closed the connection")
        self._heard_at = time.monotonic()
        return self._parser.feed(data)
