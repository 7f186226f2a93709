"""Arrays into PostgreSQL, without a Python object for each element."""

from typing import Any

import numpy as np

from apps.common.engine.encoding import to_json


def array_literal(values: Any) -> str:
    """Numbers or booleans, for a parameter such as `%s::float8[]`. NaN becomes NULL."""
    return "{" + to_json(np.ascontiguousarray(values))[1:-1].decode() + "}"
