"""A receive-only connection to PlusServer that mends itself."""

import socket
import time

from rig_ros.igtl import Parser, StreamError, Transform

_WAIT_S, _RETRY_S, _SILENT_S = 0.05, 0.5, 2.0


class PlusClient:
    def __init__(self, host: str, port: int):
        self._address = host, port
        self._socket: socket.socket | None = None
        self._parser, self._retry_at, self._heard_at = Parser(), 0.0, 0.0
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
            # Plus sends a keep-alive four times a second, so silence is a pulled cable.
            if time.monotonic() - self._heard_at > _SILENT_S:
                raise
            return []
        if not data:
            raise ConnectionError("it closed the connection")
        self._heard_at = time.monotonic()
        return self._parser.feed(data)
