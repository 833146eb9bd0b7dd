"""The part of OpenIGTLink that carries a tracker's poses: bytes in, transforms out."""

import struct
from dataclasses import dataclass

import numpy as np

from sono_ros.arrays import Array
from sono_ros.geometry.transforms import is_rigid, rigid

_HEADER = struct.Struct(">H12s20sIIQQ")
_EXTENDED_HEADER, _METADATA_ENTRY = struct.Struct(">HHII"), struct.Struct(">HHI")
_LARGEST_TRANSFORM, _LARGEST_MESSAGE = 1 << 12, 1 << 28
GET_STATUS = _HEADER.pack(1, b"GET_STATUS", b"", 0, 0, 0, 0)
"""A whole message, which PlusServer answers with a STATUS."""


def _crc_table() -> list[int]:
    table = []
    for byte in range(256):
        crc = byte << 56
        for _ in range(8):
            crc = (crc << 1 ^ (0x42F0E1EBA9EA3693 if crc >> 63 else 0)) & (1 << 64) - 1
        table.append(crc)
    return table


_CRC_TABLE = _crc_table()


def crc64(data: bytes) -> int:
    """CRC-64/ECMA-182."""
    crc = 0
    for byte in data:
        crc = _CRC_TABLE[crc >> 56 ^ byte] ^ (crc << 8 & (1 << 64) - 1)
    return crc


class StreamError(Exception):
    """The stream's framing is lost. Only a new connection finds it again."""


@dataclass(frozen=True)
class Transform:
    name: str
    stamp: float
    """In seconds on the sender's clock."""
    matrix: Array | None
    """In metres. None if this message is no pose."""
    problem: str = ""


class Parser:
    """Parses a byte stream that arrives in any pieces. It buffers at most one small message."""

    def __init__(self) -> None:
        self._buffer, self._skip = bytearray(), 0

    def feed(self, data: bytes) -> list[Transform]:
        self._buffer += data
        found: list[Transform] = []
        while True:
            skipped = min(self._skip, len(self._buffer))
            del self._buffer[:skipped]
            self._skip -= skipped
            if len(self._buffer) < _HEADER.size:
                return found
            version, kind, name, seconds, fraction, size, crc = _HEADER.unpack_from(self._buffer)
            kind = kind.partition(b"\0")[0]
            largest = _LARGEST_TRANSFORM if kind == b"TRANSFORM" else _LARGEST_MESSAGE
            if not (1 <= version <= 3 and kind.replace(b"_", b"").isalnum() and size <= largest):
                raise StreamError(
                    f"not an OpenIGTLink header: version {version}, {kind!r}, {size} bytes"
                )
            if kind == b"TRANSFORM":
                if len(self._buffer) < _HEADER.size + size:
                    return found
                body = bytes(self._buffer[_HEADER.size : _HEADER.size + size])
                pose = _pose(body, version) if crc64(body) == crc else (None, "bad checksum")
                text = name.partition(b"\0")[0].decode("ascii", "replace")
                found.append(Transform(text, seconds + fraction / 2**32, *pose))
            self._skip = _HEADER.size + size


def _pose(body: bytes, version: int) -> tuple[Array | None, str]:
    try:
        content, metadata = _unwrap(body) if version > 1 else (body, {})
        columns = np.array(struct.unpack(">12f", content)).reshape(4, 3)
    except struct.error:
        return None, "malformed message"
    valid = metadata.get(b"TransformValid", b"true").lower() in (b"true", b"1")
    # With the marker out of sight, Plus can send an identity matrix under a fresh stamp.
    identity = np.allclose(columns, np.eye(4, 3), atol=1e-6)
    if identity or not valid or metadata.get(b"TransformStatus", b"OK") != b"OK":
        return None, "hidden"
    matrix = rigid(columns[:3].T, columns[3] / 1000)
    return (matrix, "") if is_rigid(matrix) else (None, "not a rigid transform")


def _unwrap(body: bytes) -> tuple[bytes, dict[bytes, bytes]]:
    start, index_size, text_size, _ = _EXTENDED_HEADER.unpack_from(body)
    end = len(body) - index_size - text_size
    if end < start:
        raise struct.error("the metadata is longer than the message")
    metadata, place = {}, end + index_size
    for key_size, _, value_size in _METADATA_ENTRY.iter_unpack(body[end + 2 : end + index_size]):
        value_at = place + key_size
        metadata[body[place:value_at]] = body[value_at : value_at + value_size]
        place = value_at + value_size
    return body[start:end], metadata
