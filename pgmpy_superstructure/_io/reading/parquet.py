"""Parquet, as one file or as the folder of parts that Spark and Dask write."""

import io
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ..._core.messages import listed
from .limits import Refusal, read_as, require_cells, require_size
from .typed import TypedTable

_ROWS_AT_ONCE = 2_048  # between two looks at the size; with fewer, the calls take longer than the reading
_LOGS = {"_delta_log": "a Delta table", ".hoodie": "a Hudi table", "metadata": "an Iceberg table"}  # by subfolder
_PLACEHOLDERS = re.compile(r"__null_dask_index__|__index_level_[0-9]+__")  # the stored names of an index that has none


def read_parquet(content: bytes, encoding: str | None) -> TypedTable:
    """Its text is always UTF-8."""
    from pyarrow import parquet

    with read_as("a Parquet file"):
        file = parquet.ParquetFile(io.BytesIO(content))
        require_cells(file.metadata.num_rows * len(file.schema_arrow))
        return _as_table(file.iter_batches(_ROWS_AT_ONCE), file.schema_arrow)


def read_parquet_folder(folder: Path) -> TypedTable:
    """Subfolders such as site=3 give a column of text."""
    import pyarrow as pa
    from pyarrow import dataset

    for log, kind in _LOGS.items():
        if (folder / log).is_dir():
            raise Refusal(
                f"this is {kind}, whose files also hold the rows that were deleted or replaced. Export its current "
                "rows as plain Parquet or CSV."
            )
    with read_as("a folder of Parquet files", "that it holds nothing else"):
        parts = dataset.dataset(str(folder), format="parquet", partitioning="hive")
        schemas = [part.physical_schema for part in parts.get_fragments()]
        if not schemas:
            raise Refusal("this is a folder with no Parquet file. Give the file that holds the table.")
        names = [set(schema.names) for schema in schemas]
        unshared = set.union(*names) - set.intersection(*names)
        if unshared:
            raise Refusal(f"only some of its files have {listed(sorted(unshared))}. Keep one table in the folder.")
        from_folders = pa.schema([(name, pa.string()) for name in parts.schema.names if name not in names[0]])
        # A part in which a column is empty, or whole, may have stored a narrower type.
        schema = pa.unify_schemas([*schemas, from_folders], promote_options="permissive")
        parts = dataset.dataset(
            sorted(parts.files, key=_by_numbers),
            schema,
            format="parquet",
            partitioning=dataset.partitioning(from_folders, flavor="hive"),
            partition_base_dir=str(folder),
        )
        require_cells(parts.count_rows() * len(schema))
        return _as_table(parts.to_batches(batch_size=_ROWS_AT_ONCE), schema)


def _by_numbers(path: str) -> list[Any]:
    """So that part.2 comes before part.10, and the rows keep their order."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split("([0-9]+)", path))]


def _as_table(batches: Any, schema: Any) -> TypedTable:
    """Counts what really comes out. The declared sizes are those of encoded pages, which can be far smaller."""
    import pyarrow as pa

    kept = []
    n_cells = 0
    n_bytes = 0
    for batch in batches:
        n_cells += batch.num_rows * batch.num_columns
        n_bytes += sum(getattr(array, "indices", array).nbytes for array in batch.columns)  # a dictionary is shared
        require_cells(n_cells)
        require_size(n_bytes)
        kept.append(batch)
    frame = pa.Table.from_batches(kept, schema).to_pandas(integer_object_nulls=True)
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame.columns = [_flat_name(name) for name in frame.columns]
    frame = frame.loc[:, [not _PLACEHOLDERS.fullmatch(name) for name in frame.columns]]
    return TypedTable(_with_numeric_categories(frame, schema.pandas_metadata or {}))


def _flat_name(name: Any) -> str:
    """The levels of a MultiIndex are joined by spaces."""
    levels = name if isinstance(name, tuple) else (name,)
    return " ".join(str(level) for level in levels if level != "")


def _with_numeric_categories(frame: pd.DataFrame, metadata: dict[str, Any]) -> pd.DataFrame:
    """pyarrow restores a pandas Categorical only if its states are text."""
    for column in metadata.get("columns", []):
        name = column["name"]
        if column["pandas_type"] == "categorical" and list(frame.columns).count(name) == 1:
            frame[name] = pd.Categorical(frame[name], ordered=column["metadata"]["ordered"])
    return frame
