"""Parquet files as rows of text. A tiny one can stand for gigabytes, so it is weighed before it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

from calibrator.core.errors import CalibratorError
from calibrator.files.formats import Row, checked_cells
from calibrator.files.text import MAX_FILE_BYTES, MEGABYTE, read_bytes

MAX_EXPANSION = 100
"""Prose packs to about a fifth, so a large file may hold more than `MAX_FILE_BYTES` and still be ordinary."""

_BYTES_A_VALUE = 8


def parquet_columns(path: Path) -> list[str]:
    """Refuses a file that holds too much."""
    data = read_bytes(path)
    limit = max(MAX_FILE_BYTES, MAX_EXPANSION * len(data))
    with _naming_damage(path):
        if any(size > limit for size in _least_sizes(data)):
            raise CalibratorError(
                f"{path} unpacks to more than {limit // MEGABYTE:,} MB. Split it, or leave out some rows or columns."
            )
        return list(_opened(data).schema_arrow.names)


def parquet_rows(path: Path) -> Iterator[Row]:
    """The header counts as row 1."""
    with _naming_damage(path):
        batches = _opened(read_bytes(path)).iter_batches(1000)
        rows = (zip(*(column.to_pylist() for column in batch), strict=True) for batch in batches)
        for number, values in enumerate(chain.from_iterable(rows), 2):
            yield number, checked_cells([_cell(value) for value in values], str(path), number)


def _least_sizes(data: bytes) -> Iterator[int]:
    """Lower bounds on the unpacked size, the cheapest first."""
    file = _opened(data)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = [(group.column(i), file.schema.column(i)) for group in groups for i in range(group.num_columns)]
    yield sum(chunk.total_uncompressed_size for chunk, _ in chunks)
    yield sum(chunk.num_values * max(column.length, _BYTES_A_VALUE) for chunk, column in chunks)
    # The footer counts a repeated text once. Read as a dictionary, it is weighed without being copied.
    texts = {column.path for _, column in chunks if column.physical_type == "BYTE_ARRAY"}
    # Arrow cannot read delta-coded texts that way, so they are unpacked a few at a time.
    deltas = texts & {column.path for chunk, column in chunks if any("DELTA" in name for name in chunk.encodings)}
    batches = _opened(data, read_dictionary=list(texts - deltas)).iter_batches(50 if deltas else 10_000)
    yield from accumulate(sum(map(_text_bytes, batch)) for batch in batches)


def _text_bytes(array: Any) -> int:
    import pyarrow as pa  # type: ignore[import-untyped]
    import pyarrow.compute as pc  # type: ignore[import-untyped]

    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _opened(data: bytes, **options: object) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq  # type: ignore[import-untyped]

    return pq.ParquetFile(pa.BufferReader(data), **options)


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, ValueError):
        raise CalibratorError(f"{path} is damaged or is no Parquet file. Save it again as Parquet or CSV.") from None


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return "" if value is None else str(value)
