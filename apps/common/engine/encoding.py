from typing import Any

import orjson


def to_json(data: Any) -> bytes:
    """Takes NumPy arrays too. NaN becomes null."""
    return orjson.dumps(data, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
