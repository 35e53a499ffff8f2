"""Reads a model's reply. Slips of form are forgiven; any doubt about the score is a failure."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from calibrator.core.ratings import Outcome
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
_PLACEHOLDER = re.compile(r"<.*>|\.\.\.|…|int|integer|number|float", re.I)
_SCORE = re.compile(r"([+-]?\d{1,15})(?:[.．]0+)?(?:\s*+(?:[/／]|out of)\s*+(\d{1,15}))?\s*+分?")
_AS_ASKED = re.compile(r'\{\s*+"reason": ?"([^"\\{}\ud800-\udfff]*+)",\s*+"score": ?(0|[1-9]\d{0,5})\s*+\}', re.ASCII)

_CUT_OFF = "the reply was cut off before its score was complete"
_GARBLED = "the reply is too malformed to tell which score was meant"


def read_outcome(content: str | None, finish_reason: str | None, scores: Sequence[int], sample: str = "") -> Outcome:
    """Reads `{"reason": ..., "score": ...}`. `scores` are the ones that the scale offers."""
    # Nearly every reply is as asked, and pages read them by the ten thousand.
    if (plain := _AS_ASKED.fullmatch(content or "")) and int(plain[2]) in scores:
        return Outcome(float(plain[2]), plain[1].strip())
    reply = _Reply(content or "", finish_reason, sample)
    return _decide(reply, [_unwrap(found) for found in reply.objects], scores)


def read_joint(
    content: str | None, finish_reason: str | None, scales: Mapping[str, Sequence[int]], sample: str = ""
) -> dict[str, Outcome]:
    """Reads `{dimension: {"reason": ..., "score": ...}, ...}`. Each dimension succeeds or fails alone."""
    reply = _Reply(content or "", finish_reason, sample)
    folded = [_fold(name) for name in scales]
    loose_names = {_fold(name): name for name in scales if folded.count(_fold(name)) == 1}
    answers: dict[str, list[_Object]] = {name: [] for name in scales}
    for found in reply.objects:
        for key, value in found.fields:
            if name := key if key in scales else loose_names.get(_fold(key)):
                answers[name].append(value if isinstance(value, _Object) else _Object([("score", value)]))
    given = {_score(value, scales[name]) for name, own in answers.items() for one in own for value in one.get("score")}
    return {name: _decide(reply, answers[name], scores, given) for name, scores in scales.items()}


def json_objects(content: str) -> list[dict[str, Any]]:
    """The complete top-level objects of a reply, without those in its thinking."""
    return [_plain(found) for found in _Reply(content, None).objects if found.state == "closed"]


def remarks_in(content: str) -> Remarks:
    """What a reply says around its objects, without its thinking."""
    return _Reply(content, None).remarks


def end_of_thinking(content: str) -> int:
    return max((end.end() for end in _THINKING_END.finditer(content)), default=0)


@dataclass
class _Object:
    """A JSON object that keeps its duplicate keys."""

    fields: list[tuple[str, Any]]
    state: str = "closed"  # or "cut" by the end of the reply, or "broken"

    def get(self, name: str) -> list[Any]:
        return [value for key, value in self.fields if _fold(key) == name]


class _Unreadable(Exception):
    """The parser cannot go on. Its one argument is the state to leave the open objects in."""


@dataclass
class _Parser:
    """Loose JSON. It never steps back, so its time is linear; on failure, what it has read is kept."""

    text: str
    at: int
    stray_quotes: bool = False

    def read_object(self, into: _Object, depth: int = 0) -> None:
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
            into.append((key, inner := _Object([])))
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


class _Reply:
    """A reply's top-level objects, and what the text around them says about trusting them."""

    def __init__(self, text: str, finish_reason: str | None, sample: str = "") -> None:
        self.objects: list[_Object] = []
        self.empty = not text.strip()
        self.filtered = finish_reason == "content_filter"
        self.cut = self.filtered or finish_reason in ("length", "max_tokens")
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
                parser, found = _Parser(text, landmark.start()), _Object([])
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


def _decide(
    reply: _Reply, answers: Sequence[_Object], scores: Sequence[int], others: Collection[float | None] = ()
) -> Outcome:
    """`others` are the scores that a joint reply gives elsewhere, which its prose may repeat."""
    answers = [answer for answer in answers if not _is_template(answer)]
    scored = [answer for answer in answers if answer.get("score")]
    reasons = [text for answer in scored or answers for text in answer.get("reason") if text is not None]
    reason = _as_text(reasons[0]).strip() if reasons else ""
    given = [value for answer in scored for value in answer.get("score")]
    read = {_score(value, scores) for value in given}

    if reply.garbled or any(answer.state == "broken" for answer in answers):
        error = _CUT_OFF if reply.cut else _GARBLED
    elif any(answer.state == "cut" and not answer.get("score") for answer in answers):
        error = _CUT_OFF
    elif not given:
        error = _why_no_score(reply)
    elif len(read) > 1:
        error = "the reply gives more than one score"
    elif None in read:
        shown = _as_text(given[0])[:40]
        error = f"the score {shown!r} is not on the scale" if given[0] is not None else "the score is null"
    elif reply.amid_prose and reply.cut:
        error = "the reply was cut off, and its score may be only a draft"
    elif reply.remarks.scores(scores) - read - set(others):
        error = "the reply gives more than one score"
    elif reply.remarks.in_passing or (reply.amid_prose and all(len(answer.fields) == 1 for answer in scored)):
        error = "the reply mentions a score in passing, but gives no verdict"
    else:
        return Outcome(read.pop(), reason, None)
    return Outcome(None, reason, error)


def _why_no_score(reply: _Reply) -> str:
    if reply.filtered:
        return "the provider's content filter stopped the reply"
    if reply.cut:
        return _CUT_OFF
    if reply.empty:
        return "the reply is empty"
    return _GARBLED if any(found.state != "closed" for found in reply.objects) else "the reply has no score"


def _score(value: object, scores: Sequence[int]) -> float | None:
    match = _SCORE.fullmatch(str(value).strip()) if isinstance(value, str | int | float) else None
    if match and int(match[1]) in scores and (match[2] is None or int(match[2]) == max(scores)):
        return float(int(match[1]))
    return None


def _is_template(answer: _Object) -> bool:
    """Whether this only echoes the format that was asked for."""
    given = answer.get("score")
    return bool(given) and all(isinstance(value, str) and _PLACEHOLDER.fullmatch(value) for value in given)


def _unwrap(found: _Object) -> _Object:
    """The outcome inside `{"result": {"reason": ..., "score": ...}}`."""
    match found.fields:
        case [(key, _Object() as inner)] if found.state == "closed" and _fold(key) != "reason":
            return inner if inner.get("reason") else found
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_Object, parse_constant=str, strict=False)


def _clean_object(text: str) -> _Object | None:
    if text.count("{") + text.count("[") > MAX_DEPTH:
        return None
    with suppress(ValueError):
        value = _DECODER.decode(text)
        return value if isinstance(value, _Object) else None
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


def _plain(value: Any) -> Any:
    if isinstance(value, _Object):
        return {_plain(key): _plain(item) for key, item in value.fields}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, str):  # joins surrogate pairs and replaces lone ones, which cannot be stored
        return value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return value


def _as_text(value: object) -> str:
    plain = _plain(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


@lru_cache(maxsize=256)
def _fold(key: str) -> str:
    return key.strip().casefold()
