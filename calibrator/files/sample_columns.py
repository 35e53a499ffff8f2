"""Which columns of a file judges should read. They are taken unasked only when nothing else is likely."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.layout import Readings
from calibrator.core.sample import LAST_REPLY, Part, SampleSource
from calibrator.core.turns import Turn
from calibrator.core.words import column_key
from calibrator.files.conversations import conversation_in, usually_judged
from calibrator.files.folders import read_samples_table
from calibrator.files.formats import json_cell
from calibrator.files.headers import Kind, kind_of
from calibrator.files.image_columns import image_folder, likely_image_columns
from calibrator.files.paths import nested, with_paths
from calibrator.files.samples import PLAIN_ID_NAMES, no_samples
from calibrator.files.tables import Table
from calibrator.files.yaml import validate

_ID_NAMES = (*PLAIN_ID_NAMES, "uid", "uuid", "key", "code", "编号", "序号", "学号", "代码", "编码", "№", "номер")
_LIKELY_HEADERS = (*_ID_NAMES, "text", "文本", "正文", "内容", "текст", "messages", "question", "answer", "response")
_ID_ENDING = re.compile(r"(?i:[\W_](?:id|code|no\.?))$|[a-z]I[dD]$|编号$|代码$")
_SERIAL = re.compile(r"[\w-]{0,20}\d", re.ASCII)
_GROUP_NAMES = (
    "group_id",
    "prompt_id",
    "question_id",
    "task_id",
    "group",
    "prompt",
    "question",
    "题号",
    "题目",
    "问题",
)
_GROUPS_TO_SPLIT = 40
"""With fewer, a split could have too few groups for an interval."""
_ROWS_LOOKED_AT = 200
_MOST_READINGS = 6
_DEEPEST_PATH = 5
_MOST_KEYS = 50
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_LETTER = re.compile(r"[^\W\d_]")
_ADDRESS = re.compile(r"\S*(?:://|@)\S*")


class UnclearColumns(CalibratorError):
    def __init__(self, cause: str, choices: list[tuple[str, ...]]) -> None:
        self.choices = list(dict.fromkeys(filter(None, choices)))[:_MOST_READINGS]
        readings = [(f"judges read {' and '.join(names)}", {"text": names}) for names in self.choices]
        last_resort = [("it does hold samples", {"text": ("COLUMN",)})]
        super().__init__(cause, Remedy.CHOOSE_READING, Readings.keeping({}, readings or last_resort))


@dataclass(frozen=True)
class _Field:
    """A column or a path into one, with its first filled cells."""

    name: str
    cells: list[str]

    @cached_property
    def conversation(self) -> list[Turn]:
        return next(filter(None, (conversation_in(Part(self.name, cell)) for cell in self.cells)), [])

    @cached_property
    def kind(self) -> Kind | None:
        if self.conversation:
            return None
        asks = 2 * sum(cell.endswith(("?", "？")) for cell in self.cells) > len(self.cells)
        return kind_of(self.name) or (Kind.QUESTION if asks else None)

    @cached_property
    def words(self) -> float:
        """In the average cell. Two Chinese characters count as one, and numbers and addresses as none."""
        starts = (_ADDRESS.sub("", cell[:300]) for cell in self.cells)
        counts = (len(_UNSPACED.findall(s)) / 2 + sum(map(_has_letter, _UNSPACED.sub(" ", s).split())) for s in starts)
        return sum(counts) / len(self.cells)

    @property
    def is_prose(self) -> bool:
        return self.words >= 3

    @property
    def is_varied(self) -> bool:
        """Unlike a label, whose few values repeat."""
        return len(set(self.cells)) * 2 > len(self.cells)

    @property
    def is_serial(self) -> bool:
        return all(map(_SERIAL.fullmatch, self.cells))

    @property
    def could_be_text(self) -> bool:
        return self.is_prose or (self.words > 0 and self.is_varied and not self.is_serial)


def _has_letter(word: str) -> bool:
    return bool(_LETTER.search(word))


class SamplesFile:
    """A table or folder of samples whose columns have not all been named."""

    def __init__(self, path: Path, encoding: str | None = None, named: Sequence[str] = ()) -> None:
        self.path, self.encoding = path, encoding
        self._table = read_samples_table(path, [*named, *_LIKELY_HEADERS], encoding)
        self._first = [cells for _, cells in islice(self._table.rows, _ROWS_LOOKED_AT)]
        if not self._first:
            raise no_samples(self._table.source)

    @cached_property
    def _fields(self) -> list[_Field]:
        found: dict[str, list[str]] = {}
        for cells in self._first:
            for column, cell in zip(self._table.columns, cells, strict=True):
                for name, value in _leaves(column, cell.strip()):
                    found.setdefault(name, []).append(value)
        return [_Field(name, cells) for name, cells in found.items() if name]

    @property
    def names(self) -> list[str]:
        """The columns, and the paths into those that hold JSON."""
        return list(dict.fromkeys([*filter(None, self._table.columns), *(field.name for field in self._fields)]))

    @cached_property
    def images(self) -> list[str]:
        """The columns that name image files."""
        return list(likely_image_columns({field.name: field.cells for field in self._fields}, image_folder(self.path)))

    def has(self, name: str) -> bool:
        return self._table.find(name) is not None

    def source(
        self,
        text: Sequence[str] = (),
        images: Sequence[str] = (),
        id: str | None = None,
        group: str | None = None,
        judged: str | None = None,
    ) -> SampleSource:
        """Fills in what is not named. Raises `UnclearColumns` if that is `text`, and it is not certain."""
        images = images or [name for name in self.images if name not in text]
        text = text or self.certain_text(id, images)
        likely_id, likely_group = self.id_and_group
        fields = {
            "path": str(self.path),
            "id": id or (likely_id if likely_id not in text else None),
            "text": text,
            "images": images,
            "judged": judged or self.usually_judged(text),
            "group": group or likely_group,
            "encoding": self.encoding,
        }
        return validate(fields, SampleSource, "The samples")

    def usually_judged(self, text: Sequence[str]) -> str | None:
        """None where there is no conversation, and so the whole sample is judged."""
        by_key = {column_key(field.name): field.conversation for field in self._fields}
        turns = [turn for name in text for turn in by_key.get(column_key(name)) or [Turn(name, "", "")]]
        return usually_judged(turns) if any(turn.role for turn in turns) else None

    @cached_property
    def id_and_group(self) -> tuple[str | None, str | None]:
        """An id has a usual name, or is the only column that looks like one. Otherwise rows are numbered."""
        first = [field.name for field in self._fields[:1] if field.is_serial and not field.kind]
        usual = [name for own in _ID_NAMES for name in self.names if column_key(name) == column_key(own)]
        endings = [name for name in self._table.columns if _ID_ENDING.search(name)]
        groups = [name for name in self._table.columns if column_key(name) in map(column_key, _GROUP_NAMES)]
        values = _whole_columns(self._table, [*usual, *endings, *first, *groups])
        unique = [name for name, cells in values.items() if len(set(cells) - {""}) == len(cells)]
        others = [name for name in unique if name in endings]
        ids = [name for name in usual if name in unique] or (others if len(others) == 1 else [])
        ids = ids or [name for name in first if name in unique and len(self.names) > 1]
        return next(iter(ids), None), likely_group(values, _GROUPS_TO_SPLIT)

    def certain_text(self, id: str | None = None, images: Sequence[str] = ()) -> tuple[str, ...]:
        """The one thing that was written, with the question and the context that it was written for."""
        if self.path.is_dir():
            return ("text",) * self.has("text")
        ids = {column_key(name) for name in (id or self.id_and_group[0] or "", *PLAIN_ID_NAMES, *images)}
        fields = [field for field in self._fields if column_key(field.name) not in ids]
        if not images and not any(
            field.is_prose or (field.kind in _WRITTEN and field.could_be_text) for field in fields
        ):
            raise UnclearColumns(
                f"{self._table.source} has no column of prose, so it does not seem to hold samples. Its columns are: "
                f"{_listed(self.names)}.",
                [],
            )
        given = [field for field in fields if _is_given(field)]
        rest = [field for field in fields if field not in given]
        written = _written(rest)
        doubts = [f for f in rest if f not in written and _casts_doubt(f, named=bool(written or images))]
        if given and not written and not images:
            # A question's answer may be one figure, under any header.
            doubts = doubts or [field for field in rest if not field.kind and not _ID_ENDING.search(field.name)]

        def reading(*chosen: _Field) -> tuple[str, ...]:
            """What was given comes first, since judges read a reply best after its question."""
            return tuple(field.name for field in (*given, *chosen))

        # `text` is the settings' own name for all that judges read, so a question beside it may be in it already.
        is_text = [column_key(field.name) for field in written] == ["text"]
        if is_text and not any(field.kind is Kind.QUESTION and field.is_prose for field in given):
            return (written[0].name,)
        if _is_one_piece(written) and not doubts and not is_text:
            return reading(*sorted(written, key=lambda field: not field.conversation))
        if not written and not doubts and (len(given) == 1 or images):
            return reading()
        if not written and not given and len(doubts) == 1 and not images:
            return reading(*doubts)
        likeliest = written or sorted(doubts, key=lambda field: (field.kind is Kind.VERDICT, -field.words))
        choices = [reading(field) for field in likeliest[: _MOST_READINGS - 2]]
        choices += [reading(*(field for field in rest if field in (*written, *doubts))), *[reading()] * (not written)]
        choices += [(written[0].name,)] if is_text else []
        raise UnclearColumns(
            f"{self._table.source} can be read in several ways, since its headers do not settle which of "
            f"{_listed([field.name for field in fields if field in (*given, *written, *doubts)])} judges should see.",
            choices,
        )


_WRITTEN = (Kind.TEXT, Kind.ANSWER)


def _is_given(field: _Field) -> bool:
    """`source` may be a passage or a label, and `question` a question or its number."""
    if field.kind is Kind.CONTEXT:
        return field.is_prose
    return field.kind in (Kind.QUESTION, Kind.TITLE) and not field.is_serial


def _written(fields: list[_Field]) -> list[_Field]:
    """However short, since an answer may be one figure."""
    return [field for field in fields if field.conversation or field.kind in _WRITTEN]


def _is_one_piece(written: list[_Field]) -> bool:
    """One column, or messages that end in a question and the column that answers them."""
    turns = [turn for field in written for turn in field.conversation or [Turn(field.name, "", "")]]
    talks = sum(bool(field.conversation) for field in written)
    return len(written) == 1 or (len(written) == 2 and talks == 1 and usually_judged(turns) != LAST_REPLY)


def _casts_doubt(field: _Field, named: bool) -> bool:
    """Whether judges might need it. Once a header has `named` what was written, only prose could compete."""
    if field.kind is Kind.REFERENCE:
        return field.is_prose or (field.is_varied and len(set(field.cells)) > 2)
    if field.kind is Kind.VERDICT:
        return field.is_prose and not named
    if field.kind or _ID_ENDING.search(field.name) or field.name in _GROUP_NAMES:
        return field.is_prose
    return field.is_prose if named else field.could_be_text


def _leaves(name: str, value: Any, depth: int = _DEEPEST_PATH) -> Iterator[tuple[str, str]]:
    """The filled values in a cell, by path. A conversation, or a list of several things, is one value."""
    cell = value if isinstance(value, str) else json_cell(value)
    held = nested(value) if isinstance(value, str) and depth == _DEEPEST_PATH else value
    if isinstance(held, list) and len(held) == 1 and isinstance(held[0], dict):
        held = {"0": held[0]}
    if depth and isinstance(held, dict) and len(held) <= _MOST_KEYS and not conversation_in(Part(name, cell)):
        for key, inner in held.items():
            yield from _leaves(f"{name}.{key}", inner, depth - 1)
    elif cell.strip() and cell != "[]":
        yield name, cell


def _whole_columns(table: Table, names: list[str]) -> dict[str, list[str]]:
    table = with_paths(table, names)
    places = {name: table.index(name) for name in names}
    rows = [[cells[i].strip() for i in places.values()] for _, cells in table.rows] if names else []
    return {name: [row[i] for row in rows] for i, name in enumerate(places)}


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:20]) + ", …" * (len(names) > 20)


def is_named_like_an_id(name: str) -> bool:
    return column_key(name) in map(column_key, _ID_NAMES) or bool(_ID_ENDING.search(name))


def likely_group(columns: Mapping[str, list[str]], fewest: int, largest_share: float = 0.5) -> str | None:
    """Answers to one prompt tend to score alike, and intervals that take them for independent are too narrow."""
    by_key = {column_key(name): name for name in columns}
    for name in filter(None, (by_key.get(column_key(usual)) for usual in _GROUP_NAMES)):
        filled = [value for value in columns[name] if value]
        if fewest <= len(set(filled)) <= len(filled) * largest_share:
            return name
    return None
