"""The project's one table reader and writer: CSV, TSV, xlsx and DataFrames."""

from evidence_core.tables.cells import column_key, name_key
from evidence_core.tables.reading import TableSource, read_cells, read_table
from evidence_core.tables.table import Table
from evidence_core.tables.writing import require_table_file, write_table

__all__ = [
    "Table",
    "TableSource",
    "column_key",
    "name_key",
    "read_cells",
    "read_table",
    "require_table_file",
    "write_table",
]
