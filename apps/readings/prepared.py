"""Statements that each connection plans only once. For a few readings, planning takes longer than the work."""

import re
import zlib
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from django.db import connection

ROWS, BLOCKS = "readings_reading", "readings_block"  # the partitioned tables

_names_by_connection: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


class Prepared:
    """One plan serves all parameters and outlasts the growth of a table, so it must not rest on estimates.

    `without` names the planner's methods that would be slow if they were wrong, such as `seqscan`.
    `types` gives the SQL type of each named parameter.
    """

    def __init__(self, sql: str, *, without: tuple[str, ...], **types: str) -> None:
        # The name is all that pg_stat_activity and a log show of it.
        self._name = (
            f"{'write' if re.search('INSERT|UPDATE|DELETE', sql) else 'read'}_readings_{zlib.crc32(sql.encode()):x}"
        )
        numbered = re.sub(r"%\((\w+)\)s", lambda found: f"${list(types).index(found[1]) + 1}", sql)
        declared = f"({', '.join(types.values())})" if types else ""
        given = f"({', '.join(f'%({name})s' for name in types)})" if types else ""
        self._prepare = f"PREPARE {self._name} {declared} AS {numbered}"
        # On a large table the estimates would have a server with default settings compile it for every run.
        settings = {"plan_cache_mode": "force_generic_plan", "jit": "off"}
        settings |= {f"enable_{method}": "off" for method in without}
        before = [f"SET LOCAL {name} = {value}" for name, value in settings.items()]
        # EXECUTE takes its snapshot before it waits for a lock, and so would not see what a partition's drop has moved.
        before += [f"LOCK ONLY {table} IN ACCESS SHARE MODE" for table in (ROWS, BLOCKS) if table in sql]
        after = [f"SET LOCAL {name} TO DEFAULT" for name in settings]
        self._execute, self._result = ";".join([*before, f"EXECUTE {self._name} {given}", *after]), len(before)

    def rows(self, parameters: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            # A statement stays prepared even if its transaction is rolled back.
            if self._name not in (names := _names_by_connection.setdefault(connection.connection, set())):
                cursor.execute(self._prepare)
                names.add(self._name)
            cursor.execute(self._execute, parameters)
            cursor.cursor.set_result(self._result)
            return cursor.fetchall() if cursor.rownumber is not None else []
