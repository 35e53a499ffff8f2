"""Joins two edits of one rubric. Dimensions, levels and anchors are matched by what they are, never by position."""

from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Any, NamedTuple

from calibrator.core.lineage import paired

Fields = dict[str, Any]

_MARKS: dict[str, tuple[Callable[[Fields], Hashable], ...]] = {
    "dimensions": (itemgetter("name"), lambda own: own["definition"] or own["id"]),
    "levels": (lambda own: own["description"] or own["id"], itemgetter("label")),
    "anchors": (itemgetter("text"),),
}
"""What an item is known by when its id is gone, as it is in a new version."""


class Clash(NamedTuple):
    """Both sides changed one field. The draft holds one value, and this holds the other until the person chooses."""

    item: str
    """The id of the dimension, level or anchor. Empty for the rubric itself."""
    field: str
    """Empty where one side removed the item and the other changed it. It is then kept."""
    other: Any
    source: str


def content(value: Any) -> Any:
    """Without the ids."""
    if isinstance(value, list):
        return list(map(content, value))
    if isinstance(value, dict):
        return {key: content(part) if key in _MARKS else part for key, part in value.items() if key != "id"}
    return value


def matched(old: list[Fields], new: list[Fields], kind: str) -> list[tuple[Fields, Fields]]:
    return paired(old, new, itemgetter("id"), *_MARKS[kind])


class Merger:
    def __init__(self, source: str) -> None:
        """`source` says where their side comes from, as in "another tab"."""
        self._source = source
        self.clashes: list[Clash] = []

    def merge(self, base: Fields, mine: Fields, theirs: Fields) -> Fields:
        merged = dict(theirs)
        for key, own in mine.items():
            if key in _MARKS:
                merged[key] = self._items(base[key], own, theirs[key], key)
            elif key != "id" and own not in (base.get(key), theirs.get(key)):
                merged[key] = own
                if theirs.get(key) != base.get(key):
                    self.clashes.append(Clash(theirs.get("id", ""), key, theirs.get(key), self._source))
        return merged

    def _items(self, base: list[Fields], mine: list[Fields], theirs: list[Fields], kind: str) -> list[Fields]:
        was, own = ({item["id"]: item for item in side} for side in (base, mine))
        origin = {now["id"]: then["id"] for then, now in matched(base, theirs, kind)}
        merged = []
        for item in theirs:
            if (id_ := origin.get(item["id"])) is None:
                merged.append(item)
            elif id_ in own:
                merged.append(self.merge(was[id_], own[id_], item))
            elif content(item) != content(was[id_]):
                merged.append(self._spared(item))
        added_by_them = [content(item) for item in theirs if item["id"] not in origin]
        # Last to first, so that each can go before the one that follows it on my side.
        place, id_now = len(merged), {then: now for now, then in origin.items()}
        for id_, item in reversed(own.items()):
            ids = [other["id"] for other in merged]
            if id_now.get(id_, id_) in ids:
                place = ids.index(id_now.get(id_, id_))
            elif id_ not in was and content(item) not in added_by_them:
                merged.insert(place, item)
            elif id_ in was and content(item) != content(was[id_]):
                merged.insert(place, self._spared(item))
        return merged

    def _spared(self, item: Fields) -> Fields:
        self.clashes.append(Clash(item["id"], "", None, self._source))
        return item
