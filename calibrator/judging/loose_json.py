"""Finds the JSON objects in a model's reply, however loosely they are written, and the prose around them."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from calibrator.core.request import CUT_SHORT
from calibrator.judging.remarks import Remarks

MAX_DEPTH = 100

_QUOTES = {'"': '"', "'": "'", "“": "“”", "‘": "‘’", "＂": "＂"}
_QUOTE = "[\"'“”‘’＂]"
_KEY = (
    r"""(?:"((?:[^"\\]|\\.)*+)"|'([^'\n]{0,300}+)'|[“‘＂]([^“”‘’＂\n]{0,300}+)[”’＂]"""
    r"|([^\W\d][\w-]{0,100}+))\s*+[:：]"
)
_FIELD = re.compile(rf"\s*+{_KEY}")
_UNFINISHED_KEY = re.compile(rf"{_QUOTE}\w*+{_QUOTE}?\s*+\Z")
_COMMA = re.compile(r"\s*+[,，]?\s*+")
_SPACE = re.compile(r"\s*+")
_BARE = re.compile(r'<[^<>{}"\n]{0,100}+>|[^,，{}｛｝\[\]"\n]*+')
_FIELD_END = re.compile(rf"\s*+[,，]?\s*+(?:[}}｝]|\Z)|(?:\s*+[,，]|[ \t\r]*+\n)\s*+{_KEY}")
_ITEM_END = re.compile(r"\s*+(?:[,，\]]|\Z)")
_MARKS = {opener: re.compile(rf"\\.|[{{}}{marks}]", re.S) for opener, marks in _QUOTES.items()}
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|["'\\/bfnrt])""")
_THINKING = r"(?:\w{1,20}:)?(?:think|thinking|thought|reasoning)"
_THINKING_START = rf"<{_THINKING}>|\[think\]|◁think▷|<\|begin_of_thought\|>"
_THINKING_END = re.compile(rf"[<\[◁]/{_THINKING}[>\]▷]|<\|end_of_thought\|>|<\|channel\|>final", re.I)
_LANDMARK = re.compile(rf"({_THINKING_END.pattern})|({_THINKING_START})|[{{｛](?=\s*+{_KEY})", re.I)
_SENTENCE_GOES_ON = re.compile(r"""[`*"'”’)）]*+(?:[,，;；]\s*+\w|[ ]++[a-zа-я])""")
_SCORE_KEY = re.compile(rf"{_QUOTE}score{_QUOTE}\s*+[:：]", re.I)
_OBJECT_TAIL = re.compile(rf"{_SCORE_KEY.pattern}|{_QUOTE}\s*+[}}｝]|score\s*+[:：]\s*+\d++\s*+[}}｝]", re.I)
_FENCE = re.compile(r"```\w*+|</?\w++>")


def json_objects(content: str) -> list[dict[str, Any]]:
    """The complete top-level objects of a reply, without those in its thinking."""
    return [plain(found) for found in Scanned(content, None).objects if found.state == "closed"]


def remarks_in(content: str) -> Remarks:
    """What a reply says around its objects, without its thinking."""
    return Scanned(content, None).remarks


def end_of_thinking(content: str) -> int:
    return max((end.end() for end in _THINKING_END.finditer(content)), default=0)


@dataclass
class Fields:
    """A JSON object that keeps its duplicate keys."""

    fields: list[tuple[str, Any]]
    state: str = "closed"  # or "cut" by the end of the reply, or "broken"

    def get(self, name: str) -> list[Any]:
        return [value for key, value in self.fields if fold(key) == name]


class _Unreadable(Exception):
    """The parser cannot go on. Its one argument is the state to leave the open objects in."""


@dataclass
class _Parser:
    """Loose JSON. It never steps back, so its time is linear; on failure, what it has read is kept."""

    text: str
    at: int
    stray_quotes: bool = False

    def read_object(self, into: Fields, depth: int = 0) -> None:
        self.at += 1
        try:
            while not self._closes("}｝"):
                key = _FIELD.match(self.text, self.at)
                if key is None:
                    raise _Unreadable("cut" if _UNFINISHED_KEY.match(self.text, self.at) else "broken")
                self.at = key.end()
                self._read_value(_unescape("".join(key.groups(""))), into.fields, _FIELD_END, depth)
        except _Unreadable as stop:
            into.state = "broken" if self.stray_quotes else stop.args[0]
            raise
        self.stray_quotes = False

    def _read_value(self, key: str, into: list[tuple[str, Any]], end: re.Pattern[str], depth: int) -> None:
        if depth >= MAX_DEPTH:
            raise _Unreadable("broken")
        self._take(_SPACE)
        first = self.text[self.at : self.at + 1]
        if first in ("{", "｛"):
            into.append((key, inner := Fields([])))
            self.read_object(inner, depth + 1)
        elif first == "[":
            self.at += 1
            items: list[tuple[str, Any]] = []
            while not self._closes("]"):
                self._read_value("", items, _ITEM_END, depth + 1)
            into.append((key, [item for _, item in items]))
        elif first in _QUOTES:
            into.append((key, self._read_string(first, end)))
        else:
            word = self._take(_BARE).strip()
            if self.at == len(self.text):
                raise _Unreadable("cut")  # a 1 here might have become 10 or 1.5
            if not word or not (self.text[self.at] in ",，" or end.match(self.text, self.at)):
                raise _Unreadable("broken")
            into.append((key, _literal(word)))

    def _read_string(self, opener: str, end: re.Pattern[str]) -> str:
        """A quote ends the string only if what follows fits, and it does not close an inner quotation."""
        start = self.at + 1
        quoting = stray = left_object = False
        braces = 0
        for mark in _MARKS[opener].finditer(self.text, start):
            if mark[0] in "{}":
                braces += 1 if mark[0] == "{" else -1
                left_object |= stray and braces < 0
            elif len(mark[0]) == 1:
                if not quoting and end.match(self.text, mark.end()):
                    self.at, body = mark.end(), self.text[start : mark.start()]
                    # Two unpaired quotes can swallow one outcome's end and the next one's start.
                    if left_object and _SCORE_KEY.search(body):
                        raise _Unreadable("broken")
                    self.stray_quotes |= stray
                    return _unescape(body)
                stray = True
                quoting ^= _is_quotation_mark(self.text[mark.start() - 1 : mark.end() + 1], quoting)
        self.at = len(self.text)
        raise _Unreadable("broken" if _SCORE_KEY.search(self.text, start) else "cut")

    def _closes(self, brackets: str) -> bool:
        self._take(_COMMA)
        if self.at == len(self.text):
            raise _Unreadable("cut")
        closes = self.text[self.at] in brackets
        self.at += closes
        return closes

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        taken = match[0] if match else ""
        self.at += len(taken)
        return taken


class Scanned:
    """A reply's top-level objects, and what the text around them says about trusting them."""

    def __init__(self, text: str, finish_reason: str | None, sample: str = "") -> None:
        self.objects: list[Fields] = []
        self.empty = not text.strip()
        self.filtered = finish_reason == "content_filter"
        self.cut = finish_reason in CUT_SHORT
        self.garbled = False  # an object may be a fragment of some reason
        self.amid_prose = False
        self.remarks = Remarks()
        if (clean := _clean_object(text)) is not None:
            self.objects.append(clean)
        else:
            self._scan(text, "".join(sample.split()))

    def _scan(self, text: str, sample: str) -> None:
        at, quoted = 0, False
        prose: list[list[str]] = [[]]  # the text before the first object, then after each
        while landmark := _LANDMARK.search(text, at):
            prose[-1].append(text[at : landmark.start()])
            at = landmark.end()
            if landmark[1]:  # some servers drop the opening tag, so all before this was thinking
                self.objects, prose = [], [[]]
            elif landmark[2]:
                closing = _closing_of(landmark[2]).search(text, at)
                at = closing.end() if closing else len(text)
                if self.objects:  # thinking comes first, so this may be part of a reason
                    prose[-1].append(text[landmark.start() : at])
            else:
                parser, found = _Parser(text, landmark.start()), Fields([])
                with suppress(_Unreadable):
                    parser.read_object(found)
                at = parser.at
                quoted = "".join(text[landmark.start() : at].split()) in sample
                self.objects.append(found)
                prose.append([])
        prose[-1].append(text[at:])

        around = ["".join(parts) for parts in prose]
        before, *after = (_FENCE.sub("", part).strip("[], \t\r\n") for part in around)
        in_passing = bool(before and after and (quoted or _SENTENCE_GOES_ON.match(around[-1])))
        self.remarks = Remarks(around[0], "\n".join(around[1:]), in_passing)
        self.amid_prose = bool(before and after and after[-1])
        # An object that ended early, at a quote in its reason, leaves its real end lying in the prose.
        for found, following in zip(self.objects, after, strict=True):
            self.garbled |= found.state == "closed" and _OBJECT_TAIL.search(following) is not None
        # What follows a broken object may be quoted inside it.
        self.garbled |= any(found.state == "broken" for found in self.objects[:-1])


def _closing_of(opening: str) -> re.Pattern[str]:
    closing = opening.lower().replace("begin", "end") if "|" in opening else f"{opening[0]}/{opening[1:]}"
    return re.compile(re.escape(closing), re.I)


_DECODER = json.JSONDecoder(object_pairs_hook=Fields, parse_constant=str, strict=False)


def _clean_object(text: str) -> Fields | None:
    if text.count("{") + text.count("[") > MAX_DEPTH:
        return None
    with suppress(ValueError):
        value = _DECODER.decode(text)
        return value if isinstance(value, Fields) else None
    return None


def _is_quotation_mark(around: str, quoting: bool) -> bool:
    """Whether the middle of three characters opens or closes a quotation, unlike in it's or 5" long."""
    before, mark, after = around[0], around[1], around[2:]
    if mark in "'’" and before.isascii() and before.isalnum():
        return quoting and not after.isalnum()
    return quoting or not before.isdigit()


def _literal(word: str) -> object:
    with suppress(ValueError):
        return json.loads(word, parse_constant=str)
    return {"None": None, "True": True, "False": False}.get(word, word)


def _unescape(text: str) -> str:
    """An escape that JSON lacks, such as the \\d of a pattern, stays as it was written."""
    return _ESCAPE.sub(lambda escape: "'" if escape[1] == "'" else json.loads(f'"{escape[0]}"'), text)


def plain(value: Any) -> Any:
    if isinstance(value, Fields):
        return {plain(key): plain(item) for key, item in value.fields}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, str):  # joins surrogate pairs and replaces lone ones, which cannot be stored
        return value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return value


@lru_cache(maxsize=256)
def fold(key: str) -> str:
    return key.strip().casefold()
