"""Which dimension of one version is which of the next, so that people's work follows a dimension to its new name.

Ratings, labels and rulings are stored under a dimension's key, which is the first name that it had.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.words import column_key

Item = TypeVar("Item")
Origins = Mapping[str, str]
"""For dimensions by their new names, the names that they had."""


def paired(old: Sequence[Item], new: Sequence[Item], *marks: Callable[[Item], Hashable]) -> list[tuple[Item, Item]]:
    """Items that share a mark with each other alone. Each mark is tried on those that the ones before it left over."""
    pairs = []
    for mark in marks:
        sides = [Counter(map(mark, side)) for side in (old, new)]
        shared = {own for own, count in sides[0].items() if count == sides[1][own] == 1}
        partners = {mark(item): item for item in new}
        pairs += [(item, partners[mark(item)]) for item in old if mark(item) in shared]
        old, new = ([item for item in side if mark(item) not in shared] for side in (old, new))
    return pairs


def origins(before: Rubric, after: Rubric, known: Origins | None = None) -> dict[str, str]:
    """Beyond those `known`, a dimension is the one with its definition, or else the one with its name."""
    known = {new: old for new, old in (known or {}).items() if new in after.names and old in before.names}
    old = [dimension for dimension in before.dimensions if dimension.name not in known.values()]
    new = [dimension for dimension in after.dimensions if dimension.name not in known]
    pairs = paired(
        old,
        new,
        lambda d: (d.name, d.definition),
        lambda d: d.definition,
        lambda d: d.name,
        lambda d: column_key(d.name),
    )
    return {now.name: then.name for then, now in pairs} | known


class Lineage:
    """A dimension's *name*, here, is the latest that it had."""

    def __init__(self, rubrics: Sequence[Rubric] = (), rated_as: Sequence[Mapping[str, str]] = ()) -> None:
        """Each holds one entry a version, first to last. `rated_as` has the keys that differ from the names."""
        self.rubrics = rubrics
        self._keys = [
            {name: own.get(name, name) for name in rubric.names}
            for rubric, own in zip(rubrics, rated_as or [{}] * len(rubrics), strict=True)
        ]
        self._forms: dict[str, dict[int, Dimension]] = defaultdict(dict)
        self._names: dict[str, str] = {}
        self._key_of: dict[str, str] = {}
        self._unkept: list[tuple[Dimension, str]] = []
        for number in range(len(rubrics), 0, -1):
            for dimension in rubrics[number - 1].dimensions:
                key = self._keys[number - 1][dimension.name]
                self._forms[key][number] = dimension
                if key not in self._names:
                    name = dimension.name
                    name = f"{name} (until version {number})" if name in self._key_of else name
                    self._names[key], self._key_of[name] = name, key

    @property
    def names(self) -> list[str]:
        """Of every dimension that any version has."""
        return list(self._key_of)

    def name(self, key: str) -> str:
        return self._names.get(key, key)

    def key(self, name: str) -> str:
        return self._key_of.get(name, name)

    def name_since(self, number: int, written: str) -> str:
        """Of the dimension that someone who knew the versions up to `number` meant by `written`."""
        for keys in (*reversed(self._keys[:number]), *self._keys[number:]):
            for name, key in keys.items():
                if written == name or (written not in keys and column_key(written) == column_key(name)):
                    return self.name(key)
        return written

    @contextmanager
    def trying(self, edit: Rubric, known: Origins | None) -> Iterator[None]:
        """Meanwhile, `name_of` gives the edit's dimensions the names that they would take over from."""
        outer, came_from = self._unkept, origins(self.rubrics[-1], edit, known)
        self._unkept = [(edit.dimension(new), old) for new, old in came_from.items() if new != old]
        try:
            yield
        finally:
            self._unkept = outer

    def name_of(self, dimension: Dimension) -> str:
        """It may be from any version, or from an edit that is not kept yet."""
        for renamed, name in self._unkept:
            if renamed == dimension:
                return name
        named = [keys[dimension.name] for keys in reversed(self._keys) if dimension.name in keys]
        if named:
            exact = (key for key in dict.fromkeys(named) if dimension in self._forms[key].values())
            return self.name(next(exact, named[0]))
        current = self.rubrics[-1].dimensions if self.rubrics else ()
        alike = [own.name for own in current if own.definition == dimension.definition]
        return alike[0] if len(alike) == 1 else dimension.name

    def forms(self, name: str, until: int | None = None) -> list[Dimension]:
        """The dimension in each version that has it, from the first to the one numbered `until`, or the last."""
        forms = self._forms.get(self.key(name), {})
        return [forms[number] for number in sorted(forms) if until is None or number <= until]

    def next_keys(self, rubric: Rubric, known: Origins | None = None) -> dict[str, str]:
        """The `rated_as` of a next version. A dimension that returns under its name finds its ratings again."""
        if not self.rubrics:
            return {}
        keys = {name: self._keys[-1][old] for name, old in origins(self.rubrics[-1], rubric, known).items()}
        for name in (name for name in rubric.names if name not in keys):
            key = next((own[name] for own in reversed(self._keys) if name in own), name)
            keys[name] = f"{name} (since version {len(self.rubrics) + 1})" if key in keys.values() else key
        return {name: key for name, key in keys.items() if key != name}
