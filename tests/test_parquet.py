import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from calibrator.core.errors import CalibratorError
from calibrator.files import parquet
from calibrator.files.tables import read_table

TEXT = "a" * 2**20


def test_a_tiny_file_that_stands_for_gigabytes_is_refused(tmp_path):
    texts = pa.DictionaryArray.from_arrays([0] * 2500, [TEXT])
    pq.write_table(pa.table({"text": texts}), tmp_path / "t.parquet", compression="zstd", store_schema=False)
    assert (tmp_path / "t.parquet").stat().st_size < 10_000
    with pytest.raises(CalibratorError, match="unpacks to more than 500 MB"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("cell", "rows", "options"),
    [
        (TEXT, 20, {"use_dictionary": False}),
        (TEXT[:50_000], 200, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        ([{"content": TEXT[:50_000]}], 200, {}),
        ({"parts": [TEXT[:50_000]], "turn": 1}, 200, {}),
        (7, 10**6, {}),
    ],
    ids=["plain", "delta", "list", "struct", "rows"],
)
def test_every_way_of_packing_is_weighed(tmp_path, monkeypatch, cell, rows, options):
    monkeypatch.setattr(parquet, "MAX_FILE_BYTES", 4 * 2**20)
    for name, count in (("few.parquet", 2), ("many.parquet", rows)):
        pq.write_table(pa.table({"text": [cell] * count}), tmp_path / name, compression="zstd", **options)
    assert list(read_table(tmp_path / "few.parquet").rows) == [(2, [str(cell)]), (3, [str(cell)])]
    with pytest.raises(CalibratorError, match="unpacks to more than"):
        read_table(tmp_path / "many.parquet")
