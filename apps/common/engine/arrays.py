"""Array types, and the formats that hold arrays: stored models, JSON and PostgreSQL literals."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
from numpy.typing import NDArray

from apps.common.engine.errors import InputError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]

_FACTS = "facts.json"


def medians(values: Floats, axis: int = 0) -> Floats:
    """As `np.median`. Along a short axis, sorting is several times faster than NumPy's partitioning."""
    ordered = np.rollaxis(np.sort(values, axis=axis), axis)
    middle = (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    return np.where(np.isnan(ordered[-1]), np.nan, middle)


def pack(arrays: Mapping[str, NDArray[Any]], facts: Mapping[str, Any], *, version: int) -> bytes:
    """Store arrays and JSON facts as safetensors, which unlike a pickle can hold no code."""
    text = json.dumps({"version": version, "facts": facts}, sort_keys=True).encode()
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save({**tensors, _FACTS: np.frombuffer(text, np.uint8)})


def unpack(blob: bytes | memoryview, *, version: int) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays and facts that `pack` stored. Raises InputError for another format version."""
    try:
        arrays = safetensors.numpy.load(bytes(blob))
        header = json.loads(arrays.pop(_FACTS).tobytes())
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError("this is not a Beltsite model") from error
    if header["version"] != version:
        raise InputError(f"the model has format version {header['version']}, and this release reads {version}")
    return arrays, header["facts"]


def to_json(data: Any) -> bytes:
    """Takes NumPy arrays too. NaN becomes null."""
    return orjson.dumps(data, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def array_literal(values: Any) -> str:
    """Numbers or booleans, for a parameter such as `%s::float8[]`. NaN becomes NULL."""
    return "{" + to_json(np.ascontiguousarray(values))[1:-1].decode() + "}"
