"""A person's unfinished edit of the rubric. It may be invalid for a while, and it outlives the browser tab."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, PrivateAttr

from calibrator.core.errors import CalibratorError
from calibrator.core.labels import pass_or_fail
from calibrator.core.records import Proposal, Version
from calibrator.core.rubric import Anchor, Dimension, Kind, Rubric
from calibrator.core.sample import contradict, contradiction, fold
from calibrator.core.strict import digest
from calibrator.files.yaml import validate
from calibrator.workbench.draft_merging import Clash, Fields, Merger, content, matched

_SINCE_FORMAT_1: Fields = {"rules": "", "not_applicable": None, "unordered": False, "sees": []}
_INDENT = "\n  "
"""Continues a rule that has several lines."""


def dimension_fields(dimension: Dimension) -> Fields:
    """With its levels or categories as one list, in which a label can be retyped, and its rules as lines."""
    levels = [{"label": label, **level.model_dump()} for label, level in dimension.answers.items()]
    fields = dimension.model_dump(mode="json", exclude={"categories"})
    rules = "\n".join(rule.replace("\n", _INDENT) for rule in dimension.rules)
    return {**fields, "levels": levels, "unordered": bool(dimension.categories), "rules": rules}


def _identified(fields: Fields, key: str) -> Fields:
    """A dimension with ids for itself and its parts, which are the same each time that it is read."""
    parts = {
        kind: [{"id": digest([key, kind, place, item])[:12], **item} for place, item in enumerate(fields[kind])]
        for kind in ("levels", "anchors")
    }
    return {"id": key, **fields, **parts}


def new_level(label: int | str, description: str = "") -> Fields:
    return {"id": uuid4().hex, "label": str(label), "name": None, "description": description, "value": None}


def new_anchor(**fields: Any) -> Fields:
    blank = {"kind": "positive", "text": "", "why": "", "sample": None, "level_from": None}
    return {"id": uuid4().hex, **blank, **fields}


def new_dimension(others: list[Fields]) -> Fields:
    taken = {dimension["name"] for dimension in others}
    name = next(name for n in range(len(others) + 1, 2 * len(others) + 2) if (name := f"dimension {n}") not in taken)
    levels = [new_level(score) for score in range(1, 6)]
    blank = {"definition": "", "weight": 1.0, "levels": levels, "anchors": []}
    return {"id": uuid4().hex, "name": name, **deepcopy(_SINCE_FORMAT_1), **blank}


def remove(items: list[Fields], id_: str) -> None:
    items[:] = [item for item in items if item["id"] != id_]


def kind_of(fields: Fields) -> Kind:
    """As the editor lays it out, where 0 and 1 are numbered levels like any others."""
    worded = len(fields["levels"]) == 2 and any(pass_or_fail(level["label"]) is not None for level in fields["levels"])
    return "categories" if fields["unordered"] else "pass_fail" if worded else "ordered"


def set_kind(fields: Fields, kind: Kind) -> None:
    """The descriptions stay, and for pass/fail those of the two ends. Anchors follow their levels where they can."""
    levels = fields["levels"] or [new_level("")]
    if kind == "pass_fail":
        levels = [levels[0], levels[-1] if levels[1:] else new_level("")]
    labels = {
        "ordered": [str(score) for score in range(1, len(levels) + 1)],
        "pass_fail": ["fail", "pass"],
        "categories": [level["name"] or level["label"] for level in levels],
    }[kind]
    now = {level["label"]: label for level, label in zip(levels, labels, strict=True)}
    for anchor in fields["anchors"]:
        label = now.get(str(anchor["score"]), anchor["score"])
        anchor["score"] = int(label) if kind == "ordered" and label in labels else label
    fields["unordered"] = kind == "categories"
    fields["levels"] = [
        {**level, "label": label, "name": None, "value": None} for level, label in zip(levels, labels, strict=True)
    ]


def _as_written(fields: Fields) -> Fields:
    fields = content(fields)
    labels = [level["label"].strip() for level in fields["levels"]]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        clash = "categories have the name" if fields["unordered"] else "levels have the score"
        raise CalibratorError(f"{fields['name']}: two {clash} {repeated[0]}. Give each its own.")
    levels = [{**level, "name": level["name"] or None} for level in fields["levels"]]
    written = {key: value for key, value in fields.items() if key not in ("levels", "unordered")}
    written["rules"] = [rule.replace(_INDENT, "\n") for rule in re.split("\n(?!  )", fields["rules"]) if rule.strip()]
    written["not_applicable"] = (fields["not_applicable"] or "").strip() or None
    if fields["unordered"]:
        return {**written, "categories": {level["label"]: level["description"] for level in levels}}
    return {**written, "levels": {level.pop("label"): level for level in levels}}


def _consistent(dimension: Dimension) -> Dimension:
    if clash := contradiction(dimension.anchors):
        raise CalibratorError(f"{dimension.name}: {clash}")
    return dimension


def to_dimension(fields: Fields) -> Dimension:
    return _consistent(validate(_as_written(fields), Dimension, "Your edit"))


class RubricDraft(BaseModel):
    """Change `fields` in place, and save it. Only what has changed since it was read is written."""

    based_on: int
    fields: Fields
    proposal: int | None = None
    """If it revises one, `fields` hold that proposal's dimension alone."""
    clashes: list[Clash] = []
    last_edited: str = ""
    """The id of a dimension."""
    _as_read: tuple[Fields, list[Clash]] = PrivateAttr()

    def model_post_init(self, context: object) -> None:
        self.mark_as_read()

    def mark_as_read(self) -> None:
        self._as_read = deepcopy(self.fields), list(self.clashes)

    @classmethod
    def of(cls, version: Version) -> "RubricDraft":
        dimensions = [_identified(dimension_fields(d), version.key(d.name)) for d in version.rubric.dimensions]
        return cls(based_on=version.number, fields={**version.rubric.model_dump(mode="json"), "dimensions": dimensions})

    @classmethod
    def revising(cls, proposal: Proposal) -> "RubricDraft":
        dimension = _identified(dimension_fields(proposal.after), proposal.dimension)
        return cls(based_on=0, fields={"dimensions": [dimension]}, proposal=proposal.id)

    @property
    def dimensions(self) -> list[Fields]:
        dimensions: list[Fields] = self.fields["dimensions"]
        return dimensions

    def differs_from(self, other: "RubricDraft") -> bool:
        return bool(content(self.fields) != content(other.fields))

    def rubric(self) -> Rubric:
        rubric = validate({**self.fields, "dimensions": list(map(_as_written, self.dimensions))}, Rubric, "Your edit")
        for dimension in rubric.dimensions:
            _consistent(dimension)
        return rubric

    def origins(self, version: Version) -> dict[str, str]:
        """For each of its dimensions that `version` has too, the name that it has there."""
        names = {version.key(name): name for name in version.rubric.names}
        return {own["name"].strip(): names[own["id"]] for own in self.dimensions if own["id"] in names}

    def add_anchor(self, key: str, anchor: Anchor) -> list[Anchor]:
        """To the dimension with that key. It takes the place of any that it repeats or contradicts, and gives those."""
        dimension = next((own for own in self.dimensions if own["id"] == key), None)
        if dimension is None:
            raise CalibratorError("Your edit of the rubric no longer has this dimension. Choose another.")
        replaced = []
        for fields in list(dimension["anchors"]):
            old = Anchor.model_construct(**content(fields))
            if contradict(old, anchor) or (fold(old.text), old.claim) == (fold(anchor.text), anchor.claim):
                remove(dimension["anchors"], fields["id"])
                replaced.append(old)
        dimension["anchors"].append(new_anchor(**anchor.model_dump(mode="json")))
        self.last_edited = key
        return replaced

    def _places(self) -> Iterator[tuple[Fields, str]]:
        yield self.fields, "the rubric"
        for dimension in self.dimensions:
            yield dimension, (name := dimension["name"])
            noun = "category" if dimension["unordered"] else "level"
            yield from ((level, f"{noun} {level['label']} of {name}") for level in dimension["levels"])
            yield from ((anchor, f"anchor {n} of {name}") for n, anchor in enumerate(dimension["anchors"], 1))

    def place_of(self, clash: Clash) -> tuple[Fields, str] | None:
        """The item and what to call it, unless it is gone."""
        return next((place for place in self._places() if place[0].get("id", "") == clash.item), None)

    def settle(self, clash: Clash, use_other: bool) -> None:
        if use_other and (place := self.place_of(clash)):
            place[0][clash.field] = clash.other
        self.clashes = [other for other in self.clashes if other != clash]

    def go_back_to(self, start: "RubricDraft") -> None:
        """Saving then undoes all that it held when it was read, and nothing that was added elsewhere since."""
        self.fields, self.clashes = deepcopy(start.fields), []

    def merged_into(self, stored: "RubricDraft") -> "RubricDraft":
        fields, clashes = self._as_read
        unsettled = [clash for clash in stored.clashes if clash in self.clashes or clash not in clashes]
        source = "another tab" if self.based_on == stored.based_on else f"version {stored.based_on}"
        return self._joined(fields, stored, unsettled, source)

    def _joined(self, base: Fields, theirs: "RubricDraft", clashes: list[Clash], source: str) -> "RubricDraft":
        merger = Merger(source)
        fields = merger.merge(base, self.fields, theirs.fields)
        joined = RubricDraft(
            based_on=theirs.based_on, fields=fields, proposal=self.proposal, last_edited=self.last_edited
        )
        for clash in (*clashes, *merger.clashes):
            place = joined.place_of(clash)
            if place and clash not in joined.clashes and not (clash.field and place[0][clash.field] == clash.other):
                joined.clashes.append(clash)
        joined.mark_as_read()
        return joined


def carried_over(text: str | None, versions: list[Version]) -> RubricDraft:
    """A stored draft, with all that later versions changed."""
    current = versions[-1]
    if not text:
        return RubricDraft.of(current)
    draft = RubricDraft.model_validate_json(text)
    base = RubricDraft.of(versions[draft.based_on - 1])
    if any("id" not in dimension for dimension in draft.dimensions):
        _give_ids(draft, base)
    if draft.based_on == current.number:
        return draft
    return draft._joined(base.fields, RubricDraft.of(current), draft.clashes, f"version {current.number}")


def _give_ids(draft: RubricDraft, base: RubricDraft) -> None:
    """To one that was stored in format 1, from the version that it began at."""
    dimensions = [_identified(_SINCE_FORMAT_1 | own, f"added {n}") for n, own in enumerate(draft.dimensions)]
    for old, new in matched(base.dimensions, dimensions, "dimensions"):
        new["id"] = old["id"]
        for kind in ("levels", "anchors"):
            for then, now in matched(old[kind], new[kind], kind):
                now["id"] = then["id"]
    draft.fields["dimensions"] = dimensions
    draft.mark_as_read()
