"""CTranslate2's model.bin, as a dictionary of arrays."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

type Weights = dict[str, NDArray[Any]]

BINARY_VERSION = 6
SPEC_NAME = "WhisperSpec"
SPEC_REVISION = 3
DTYPES = ("float32", "int8", "int16", "int32", "float16")


def read_weights(path: Path) -> Weights:
    """Return memory-mapped arrays by name. An alias is the same object as its target."""
    mapped = np.memmap(path, np.uint8, "r")
    weights: Weights = {}
    with path.open("rb") as file:
        if (_read_integer(file, "I"), _read_string(file), _read_integer(file, "I")) != (
            BINARY_VERSION,
            SPEC_NAME,
            SPEC_REVISION,
        ):
            raise ValueError("not a Whisper model of a known version")
        for _ in range(_read_integer(file, "I")):
            name = _read_string(file)
            shape = [_read_integer(file, "I") for _ in range(_read_integer(file, "B"))]
            dtype, byte_count = DTYPES[_read_integer(file, "B")], _read_integer(file, "I")
            weights[name] = np.ndarray(shape, dtype, mapped, file.tell())
            file.seek(byte_count, 1)
        for _ in range(_read_integer(file, "I")):
            alias = _read_string(file)
            weights[alias] = weights[_read_string(file)]
    return weights


def write_weights(path: Path, weights: Weights) -> None:
    canonical_names = {id(array): name for name, array in reversed(weights.items())}
    aliases = {
        name: canonical_names[id(array)]
        for name, array in weights.items()
        if canonical_names[id(array)] != name
    }
    with path.open("wb") as file:
        file.write(
            struct.pack("<I", BINARY_VERSION)
            + _pack_string(SPEC_NAME)
            + struct.pack("<II", SPEC_REVISION, len(canonical_names))
        )
        for name, array in weights.items():
            if name not in aliases:
                header = (array.ndim, *array.shape, DTYPES.index(array.dtype.name), array.nbytes)
                file.write(_pack_string(name) + struct.pack(f"<B{array.ndim}IBI", *header))
                file.write(array.tobytes())
        file.write(struct.pack("<I", len(aliases)))
        for alias, name in aliases.items():
            file.write(_pack_string(alias) + _pack_string(name))


def dequantize(weights: Weights, name: str) -> NDArray[np.float32]:
    values = weights[name].astype(np.float32)
    if (scale := weights.get(f"{name}_scale")) is not None:
        values /= scale.reshape(-1, *[1] * (values.ndim - 1))
    return values


def _read_integer(file: BinaryIO, format_code: str) -> int:
    return int(struct.unpack(f"<{format_code}", file.read(struct.calcsize(format_code)))[0])


def _read_string(file: BinaryIO) -> str:
    return file.read(_read_integer(file, "H"))[:-1].decode()


def _pack_string(text: str) -> bytes:
    return struct.pack("<H", len(text) + 1) + text.encode() + b"\0"
