"""A stand-in for PlusServer on loopback. pyigtl encodes, so our parser meets another's bytes."""

import select
import socket
import struct
import threading
import time

import pyigtl


def encode(tool, matrix_mm, stamp, version=1, **metadata):
    message = pyigtl.TransformMessage(matrix_mm, timestamp=stamp, device_name=f"{tool}ToTracker")
    message.header_version, message.metadata = version, metadata
    return message.pack()


class PlusServer:
    """Sends `tick(now)` at 20 Hz to one client at a time. If that is None, it hangs up.

    Like Plus, it is silent if that is empty, and answers GET_STATUS.
    """

    def __init__(self, tick):
        self._tick, self._stopped = tick, threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.1)
        self.port = self._listener.getsockname()[1]
        self.connections = 0
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()
        self._listener.close()

    def _answer(self, client):
        if not select.select([client], [], [], 0)[0]:
            return b""
        header = client.recv(58, socket.MSG_WAITALL)
        if (
            len(header) < 58
            or pyigtl.MessageBase.parse_header(header)["message_type"] != "GET_STATUS"
        ):
            raise OSError("the client has gone")
        return struct.pack(">H12s20sIIQQ", 1, b"STATUS", b"", 0, 0, 31, 0) + bytes(31)

    def _serve(self):
        while not self._stopped.is_set():
            try:
                with self._listener.accept()[0] as client:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self.connections += 1
                    while not self._stopped.wait(0.05):
                        if not isinstance(data := self._tick(time.time()), bytes):
                            break
                        client.sendall(data + self._answer(client))
            except OSError:
                pass
