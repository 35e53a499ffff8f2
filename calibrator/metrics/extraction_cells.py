"""Reads the two cells of an extraction sample: the source's records, and what was extracted from them."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from calibrator.core.errors import CalibratorError

_KEYS = {
    "name": "name entity customer client company customer_name entity_name 名称 姓名 实体 客户 公司 客户名称 实体名称",
    "keywords": "keywords keyword tags 关键词 关键字 标签",
    "quotes": "quotes quote evidence 引用 引文 原话 原文 原文引用",
    "text": "text content record note notes 文本 内容 正文 记录 备注 拜访记录",
    "remark": "summary sentiment details 摘要 总结 情感 详情",
    "list": "entities records customers items results 实体列表 客户列表 结果",
}
_ROLE = {key: role for role, keys in _KEYS.items() for key in keys.split()}
_FENCE = re.compile(r"\A```\w*|```\Z")
_JSON_START = re.compile(r'\{|\[\s*[\[\]{"]')
# The colon of a time or an address starts no record.
_NAMED_LINE = re.compile(r'(?:[-*•] |\d{1,4}(?:[.)] |、))?([^:："“「]{1,100})(?!(?<=\d):\d\d\b|://)[:：](.*)')
_QUOTATION = re.compile(r'"([^"]*)"|“([^“”]*)”|「([^「」]*)」|『([^『』]*)』|«([^«»]*)»')
_SEPARATOR = re.compile(r"(?<!\d),|,(?!\d)|[;，；、|\n]")
_LEGAL_FORM = re.compile(r"^(?:ооо|оао|пао|ао) |(?: (?:co|ltd|limited|inc|llc|corp))+$|(?:股份|有限|责任)*公司$")
_FORMATS = "Write JSON, or one 'Name: text' line for each entity."


class Entity(NamedTuple):
    name: str
    keywords: list[str]
    quotes: list[str]


def read_records(source: str) -> dict[str, str]:
    """Each entity's text, by name. Several records of one entity are joined."""
    names: dict[str, str] = {}
    texts: dict[str, list[str]] = {}
    for name, body in _entries(source, "source"):
        texts.setdefault(names.setdefault(_key(name), name), []).extend(_strings(body))
    if not texts:
        raise CalibratorError(f"The source has no records. {_FORMATS}")
    return {name: "\n".join(parts) for name, parts in texts.items()}


def read_entities(output: str, known: Iterable[str]) -> list[Entity]:
    """An entity that is among the `known` names takes the spelling it has there. Repeats count once."""
    spelling = {_key(name): name for name in known}
    namesakes: dict[str, list[str]] = {}
    for key, name in spelling.items():
        namesakes.setdefault(_LEGAL_FORM.sub("", key), []).append(name)
    found: dict[str, Entity] = {}
    for written, body in _entries(output, "extraction"):
        key = _key(written)
        alike = namesakes.get(_LEGAL_FORM.sub("", key), [])
        name = spelling.setdefault(key, alike[0] if len(alike) == 1 else written)
        _fill(found.setdefault(name, Entity(name, [], [])), body)
    return [Entity(name, _distinct(keywords), _distinct(quotes)) for name, keywords, quotes in found.values()]


def _key(name: str) -> str:
    return " ".join(re.sub(r"""[.,'’"“”«»-]""", " ", unicodedata.normalize("NFKC", name).casefold()).split())


def _role(key: str) -> str | None:
    return _ROLE.get(_key(key).replace(" ", "_"))


def _distinct(texts: list[str]) -> list[str]:
    stripped = (text.strip() for text in texts if any(map(str.isalnum, text)))
    return list({text.casefold(): text for text in stripped}.values())


def _entries(cell: str, which: str) -> list[tuple[str, object]]:
    text = _FENCE.sub("", cell.strip()).strip()
    if not _JSON_START.match(text):
        return _line_entries(text, which)
    try:
        return list(_json_entries(json.loads(text, parse_int=str, parse_float=str, strict=False), which))
    except json.JSONDecodeError as error:
        raise CalibratorError(f"The {which} is not valid JSON ({error}). {_FORMATS}") from error
    except RecursionError as error:
        raise CalibratorError(f"The {which} is nested too deeply. {_FORMATS}") from error


def _line_entries(text: str, which: str) -> list[tuple[str, object]]:
    entries: list[tuple[str, list[str]]] = []
    for line in filter(str.strip, text.splitlines()):
        named = None if line[0].isspace() else _NAMED_LINE.match(line.replace("**", ""))
        role = _role(named[1]) if named else None
        if named and role is None:
            entries.append((named[1].strip(" 【】[]"), [named[2]]))
        elif named and role == "name":
            entries.append((named[2].strip(), []))
        elif entries:
            entries[-1][1].append(line)
        elif role is None:
            raise CalibratorError(f"The {which} starts with {line[:40]!r}, which names no entity. {_FORMATS}")
    return [(name, "\n".join(lines).strip()) for name, lines in entries]


def _json_entries(data: object, which: str) -> Iterator[tuple[str, object]]:
    if isinstance(data, list):
        for item in data:
            yield from [(item, "")] if isinstance(item, str) else _json_entries(item, which)
        return
    if not isinstance(data, dict):
        raise CalibratorError(f"The {which} lists {json.dumps(data)}, which is not an entity. {_FORMATS}")
    if name_key := next((key for key in data if _role(key) == "name" and isinstance(data[key], str)), None):
        yield data[name_key].strip(), {key: value for key, value in data.items() if key != name_key}
    elif lists := [v for key, v in data.items() if _role(key) in ("list", "name", "text") and isinstance(v, list)]:
        yield from _json_entries(lists, which)
    elif field := next(filter(_role, data), None):
        raise CalibratorError(f"The {which} has an object with {field!r} but no entity. Give it a 'name'.")
    else:
        yield from data.items()


def _strings(value: object) -> list[str]:
    """Every text in a JSON value, in order."""
    found, waiting = [], [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict | list):
            waiting.extend(reversed(item.values() if isinstance(item, dict) else item))
    return found


def _fill(entity: Entity, body: object) -> None:
    for part in body if isinstance(body, list) else [body]:
        if isinstance(part, str):
            _fill_from_text(entity, part)
        elif isinstance(part, dict):
            for key, value in part.items():
                if _role(key) == "keywords":
                    entity.keywords.extend(word for text in _strings(value) for word in _SEPARATOR.split(text))
                elif _role(key) == "quotes":
                    entity.quotes.extend(_quoted(value))


def _quoted(value: object) -> Iterator[str]:
    """A quote may be an object, whose other fields (a page, a date) are not quotes."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            item = [text for key, text in item.items() if _role(key) in ("text", "quotes")] or item
        yield from _strings(item)


def _fill_from_text(entity: Entity, text: str) -> None:
    entity.quotes.extend("".join(groups) for groups in _QUOTATION.findall(text))
    rest = _QUOTATION.sub(";", text)
    if re.search('["“”「」『』«»]', rest):
        raise CalibratorError(f"The extraction has an unpaired quotation mark under {entity.name!r}. Close the quote.")
    for line in rest.splitlines():
        role = None
        for piece in _SEPARATOR.split(line):
            piece = piece.strip(" \t-*•.。")
            if (labelled := _NAMED_LINE.match(piece)) and _role(labelled[1]):
                role, piece = _role(labelled[1]), labelled[2]
            if role in (None, "keywords"):
                entity.keywords.append(piece)
