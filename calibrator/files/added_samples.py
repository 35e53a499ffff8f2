"""Joins more samples to a project's own, in a new file or folder. The old ones read exactly as they did."""

import csv
import filecmp
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from calibrator.core.errors import CalibratorError
from calibrator.core.sample import Sample, SampleSource
from calibrator.core.words import column_key, plural
from calibrator.files.folders import sample_files
from calibrator.files.image_columns import image_folder
from calibrator.files.samples import (
    id_column_of,
    is_numbered_by_row,
    load_samples,
    named_images,
    source_table,
    with_another_file,
)

_ID = " id"
"""No column's key has a space."""


def join_samples(own: SampleSource, path: Path, scratch: Path) -> tuple[SampleSource, int]:
    """Both paths are whole. Returns the joined samples, and how many of those in `path` were there already."""
    more = with_another_file(own, path)
    if path.is_dir() != Path(own.path).is_dir():
        kind = "documents or images, so add such files" if Path(own.path).is_dir() else "a table, so add a table"
        raise CalibratorError(f"The project's samples are {kind}, or replace them.")
    old, given = load_samples(own, Path()), load_samples(more, Path())
    is_new = _which_are_new(old, given, _are_numbered(own, more), path.name)
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    joined = own.model_copy(update={"path": str(scratch if path.is_dir() else scratch / "samples.csv")})
    for source in (own, more):
        _copy_files_of(source, scratch)
    if not path.is_dir():
        joined = joined.model_copy(update={"encoding": None})
        _write_rows(Path(joined.path), [(own, [True] * len(old)), (more, is_new)])
    wanted = [sample.text for sample in old] + [sample.text for sample, new in zip(given, is_new, strict=True) if new]
    if sorted(sample.text for sample in load_samples(joined, Path())) != sorted(wanted):
        raise CalibratorError(
            f"Joined with {path.name}, some samples would read differently. Put them all in one file, and replace."
        )
    return joined, is_new.count(False)


def _are_numbered(own: SampleSource, more: SampleSource) -> bool:
    is_numbered = is_numbered_by_row(own, Path())
    if is_numbered != is_numbered_by_row(more, Path()):
        name = Path(more.path).name
        raise CalibratorError(
            f"The project's samples are numbered by row, and {name} has a column of ids. Remove that column."
            if is_numbered
            else f"The project's samples have ids, and {name} has none. Add the column 'id'."
        )
    return is_numbered


def _which_are_new(old: Sequence[Sample], given: Sequence[Sample], are_numbered: bool, name: str) -> list[bool]:
    if are_numbered:
        known = {sample.text for sample in old}
        is_new = [sample.text not in known for sample in given]
    else:
        texts = {sample.id: sample.text for sample in old}
        if taken := [sample.id for sample in given if texts.get(sample.id, sample.text) != sample.text]:
            raise CalibratorError(
                f"{name} has {plural(len(taken), 'id')} that the project uses for another text, such as "
                f"{taken[0][:60]!r}. Give the new samples ids of their own or, to correct texts, replace the samples."
            )
        is_new = [sample.id not in texts for sample in given]
    if not any(is_new):
        raise CalibratorError(f"Every sample in {name} is in the project already.")
    return is_new


def _copy_files_of(source: SampleSource, folder: Path) -> None:
    path = Path(source.path)
    home = image_folder(path).resolve()
    images = {file for _, file in named_images(source, Path())}
    for file in [*images, *(sample_files(home) if path.is_dir() else ())]:
        copy = folder / file.relative_to(home)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        elif file in images and not filecmp.cmp(copy, file, shallow=False):
            raise CalibratorError(f"The project has another image named {file.relative_to(home)}. Rename the new one.")


def _write_rows(path: Path, parts: Iterable[tuple[SampleSource, Sequence[bool]]]) -> None:
    """Under every column that any part has, in its first spelling."""
    header: dict[str, str] = {}
    rows: list[dict[str, str]] = []
    for source, wanted in parts:
        table = source_table(source, Path())
        # One file may call its ids "id", and the other "sample_id".
        id_column = id_column_of(table, source, Path())
        keys = [_ID if i == id_column else column_key(name) for i, name in enumerate(table.columns)]
        header |= {key: name for key, name in zip(keys, table.columns, strict=True) if key and key not in header}
        rows += [dict(zip(keys, row, strict=True)) for (_, row), keep in zip(table.rows, wanted, strict=True) if keep]
    # The mark at its start makes Excel read it as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(header.values())
        writer.writerows([row.get(key, "") for key in header] for row in rows)
