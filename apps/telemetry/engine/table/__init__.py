"""The one table reader: CSV and workbooks, wide or long, as people really save them.

Importing this package loads polars, so import it inside the task or command that reads a file.
"""

from apps.telemetry.engine.table.choices import Choices, Question, add_reader_options, reader_choices
from apps.telemetry.engine.table.columns import Table, read_table
from apps.telemetry.engine.table.names import NameIndex
from apps.telemetry.engine.table.readings import Batch, ReadingStream

__all__ = [
    "Batch",
    "Choices",
    "NameIndex",
    "Question",
    "ReadingStream",
    "Table",
    "add_reader_options",
    "read_table",
    "reader_choices",
]
