"""What the pool and its processes say to each other: a line of JSON, and raw bytes after it."""

import socket
import struct
from itertools import accumulate, pairwise
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, TypeAdapter

from core.errors import ImageFault
from core.verdict import Verdict

_LENGTHS = struct.Struct("=QQ")


class Ready(BaseModel):
    tag: Literal["ready"] = "ready"
    model_id: str


class Photos(BaseModel):
    """The bytes are the files, one after another."""

    tag: Literal["photos"] = "photos"
    sizes: list[int]
    top: int

    def split(self, payload: memoryview) -> list[bytes]:
        return [bytes(payload[a:b]) for a, b in pairwise(accumulate(self.sizes, initial=0))]


class Array(BaseModel):
    """The bytes are pictures for a backbone or, on the way back, its outputs."""

    tag: Literal["array"] = "array"
    backbone: str
    shape: tuple[int, ...]

    def read[T: np.generic](self, payload: memoryview, dtype: type[T]) -> NDArray[T]:
        return np.frombuffer(payload, dtype).reshape(self.shape)


class Answers(BaseModel):
    tag: Literal["answers"] = "answers"
    answers: list[Verdict | ImageFault]


Message = Ready | Photos | Array | Answers
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="tag")])


class Channel:
    """One end of a socket. Each call raises `ConnectionError` if the other end has gone."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end

    def send(self, message: Message, payload: bytes | memoryview = b"") -> None:
        header = message.model_dump_json().encode()
        self._socket.sendall(_LENGTHS.pack(len(header), len(payload)) + header)
        if payload:
            self._socket.sendall(payload)

    def send_array(self, backbone: str, array: NDArray[np.generic]) -> None:
        self.send(Array(backbone=backbone, shape=array.shape), array.ravel().data.cast("B"))

    def receive(self) -> tuple[Message, memoryview]:
        header_size, payload_size = _LENGTHS.unpack(self._read(_LENGTHS.size))
        header = bytes(self._read(header_size))
        return _MESSAGE.validate_json(header), self._read(payload_size)

    def close(self) -> None:
        self._socket.close()

    def _read(self, size: int) -> memoryview:
        buffer = rest = np.empty(size, np.uint8).data
        while rest:
            # One call for megabytes, since each call must win the GIL back from the other threads.
            if not (count := self._socket.recv_into(rest, 0, socket.MSG_WAITALL)):
                raise ConnectionResetError
            rest = rest[count:]
        return buffer
