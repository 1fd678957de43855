"""Records with arrays to JSON and back. Model files and a study's runs are stored this way."""

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")


@dataclass(frozen=True)
class _Array:
    dtype: Literal["<f4", "<f8", "<i8", "|b1"]
    shape: tuple[int, ...]
    base64: bytes


def _pack(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value.dtype.kind == "b":
        return _Array("|b1", value.shape, value.tobytes())
    if value.dtype.kind == "i":
        return _Array("<i8", value.shape, value.astype("<i8").tobytes())
    dtype: Literal["<f4", "<f8"] = "<f4" if value.itemsize == 4 else "<f8"
    return _Array(dtype, value.shape, value.astype(dtype).tobytes())


def _unpack(_kind: type, value: Any) -> Any:
    array = msgspec.convert(value, _Array)
    return np.frombuffer(array.base64, array.dtype).reshape(array.shape)


def encode(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=_pack)


def decode(data: bytes, kind: type[T]) -> T:
    """Raises ValueError or msgspec.MsgspecError where the data is not of that kind."""
    return msgspec.json.decode(data, type=kind, dec_hook=_unpack)


def recast(value: object, kind: type[T]) -> T:
    """Copy the fields that `kind` has, by name and at any depth. Arrays are shared."""
    return msgspec.convert(value, kind, from_attributes=True, dec_hook=lambda _kind, array: array)
