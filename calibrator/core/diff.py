"""What changed between two rubrics, place by place and word by word."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from pydantic import BaseModel

from calibrator.core.images import MARK
from calibrator.core.levels import Level
from calibrator.core.lineage import Origins, origins
from calibrator.core.records import Alignment, Proposal, Version
from calibrator.core.rubric import Anchor, Dimension, Rubric

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"{MARK.pattern}|[^\W{_UNSPACED}]+|\s+|.", re.DOTALL)

_DEEDS = {
    "weight": "changed the weight of",
    "sees": "changed what judges see for",
    "statements": "changed the statements of",
}
_PARTS = {
    "name": "the rubric's name",
    "instructions": "the instructions",
    "total": "the total",
    "pairwise": "how pairs are compared",
    "order": "the order of the dimensions",
}

Segment = tuple[Literal["same", "removed", "added"], str]


class Change(NamedTuple):
    """`before` is empty for something added, and `after` for something removed."""

    dimension: str
    place: str
    before: str
    after: str

    def segments(self) -> list[Segment]:
        old, new = _WORD.findall(self.before), _WORD.findall(self.after)
        segments: list[Segment] = []
        removed = added = ""
        for action, i, j, k, m in SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes():
            text = "".join(old[i:j])
            # A lone space between two changed words belongs to the change, or it would read as confetti.
            if action != "equal" or (text.isspace() and removed and added):
                removed, added = removed + text, added + "".join(new[k:m])
            else:
                segments += [("removed", removed), ("added", added), ("same", text)]
                removed = added = ""
        segments += [("removed", removed), ("added", added)]
        return [segment for segment in segments if segment[1]]


def rubric_changes(before: Rubric, after: Rubric, known: Origins | None = None) -> list[Change]:
    changes = _differences("", _rubric_places(before), _rubric_places(after))
    pairs = _side_by_side(before, after, known)
    for old, new in pairs:
        if old and new:
            changes += _differences(new.name, {"name": old.name}, {"name": new.name})
        changes += dimension_changes(old, new)
    if all(old and new for old, new in pairs):
        as_before = [new.name for _, new in pairs if new]
        changes += _differences("", *({"order": ", ".join(names)} for names in (as_before, after.names)))
    return changes


def _side_by_side(
    before: Rubric, after: Rubric, known: Origins | None
) -> list[tuple[Dimension | None, Dimension | None]]:
    came_from = origins(before, after, known)
    became = {old: after.dimension(new) for new, old in came_from.items()}
    added = [(None, dimension) for dimension in after.dimensions if dimension.name not in came_from]
    return [*((dimension, became.get(dimension.name)) for dimension in before.dimensions), *added]


def summary(before: Rubric, after: Rubric, known: Origins | None = None) -> str:
    """Such as "Added depth; reworded clarity and style"."""
    done: dict[str, dict[str, None]] = defaultdict(dict)
    for old, new in _side_by_side(before, after, known):
        if old and new:
            if old.name != new.name:
                done["renamed"][f"{old.name} to {new.name}"] = None
            for change in dimension_changes(old, new):
                done[_deed(change, old.choices == new.choices)][new.name] = None
        elif one := old or new:
            done["added" if new else "removed"][one.name] = None
    for change in rubric_changes(before, after, known):
        if not change.dimension:
            done["changed"][_PARTS.get(change.place, change.place)] = None
    said = "; ".join(f"{deed} {' and '.join(names)}" for deed, names in done.items())
    return said[:1].upper() + said[1:]


def _deed(change: Change, same_answers: bool) -> str:
    part = change.place.split()[0]
    if part in ("rule", "anchor"):
        return f"removed {part}s from" if change.before else f"added {part}s to"
    if part in ("level", "category", "not") and not same_answers:
        return "changed the categories of" if part == "category" else "changed the levels of"
    if part == "order":
        return f"changed the {change.place} in"
    return _DEEDS.get(part, "reworded")


def version_changes(before: Version, after: Version) -> list[Change]:
    lines = (
        alignment_changes(name, before.alignment.get(name), after.alignment.get(name)) for name in after.rubric.names
    )
    keys = {before.key(name): name for name in before.rubric.names}
    known = {name: keys[after.key(name)] for name in after.rubric.names if after.key(name) in keys}
    return rubric_changes(before.rubric, after.rubric, known) + [change for changes in lines for change in changes]


def proposal_changes(proposal: Proposal) -> list[Change]:
    fitted = proposal.trial.alignment if proposal.trial else None
    return dimension_changes(proposal.before, proposal.after) + alignment_changes(proposal.dimension, None, fitted)


def alignment_changes(dimension: str, before: Alignment | None, after: Alignment | None) -> list[Change]:
    def places(alignment: Alignment | None) -> dict[str, str]:
        lines = alignment.lines.items() if alignment else ()
        return {f"alignment of {judge}": f"{line.slope:.2f} × score {line.intercept:+.2f}" for judge, line in lines}

    return _differences(dimension, places(before), places(after))


def dimension_changes(before: Dimension | None, after: Dimension | None) -> list[Change]:
    name = next((dimension.name for dimension in (after, before) if dimension), "")
    changes = _differences(name, _places(before), _places(after))
    old, new = (list(d.categories) if d else [] for d in (before, after))
    if sorted(old) == sorted(new):
        changes += _differences(name, *({"order of categories": ", ".join(names)} for names in (old, new)))
    old, new = (list(d.rules) if d else [] for d in (before, after))
    changes += _list_changes(name, "rule", old, new)
    old, new = ([_anchor_text(a) for a in d.anchors] if d else [] for d in (before, after))
    return changes + _list_changes(name, "anchor", old, new)


def _list_changes(dimension: str, item: str, old: list[str], new: list[str]) -> list[Change]:
    if sorted(old) == sorted(new) and old != new:
        return [Change(dimension, f"order of {item}s", "\n".join(old), "\n".join(new))]
    removed = [Change(dimension, item, text, "") for text in old if text not in new]
    return removed + [Change(dimension, item, "", text) for text in new if text not in old]


def _differences(dimension: str, old: dict[str, str], new: dict[str, str]) -> list[Change]:
    changes = (Change(dimension, place, old.get(place, ""), new.get(place, "")) for place in old | new)
    return [change for change in changes if change.before != change.after]


def _rubric_places(rubric: Rubric) -> dict[str, str]:
    def options(model: BaseModel) -> str:
        return "; ".join(
            f"{key} {value}" for key, value in model.model_dump(mode="json", exclude_defaults=True).items()
        )

    total = rubric.total and (options(rubric.total) or "the weighted mean")
    computed = {f"computed {spec.name}": options(spec) for spec in rubric.computed}
    texts = {"name": rubric.name, "instructions": rubric.instructions}
    return {**texts, "total": total or "", "pairwise": options(rubric.pairwise), **computed}


def _places(dimension: Dimension | None) -> dict[str, str]:
    if dimension is None:
        return {}
    statements = dimension.statements and f"of {dimension.statements}, at temperature {dimension.temperature:g}"
    levels = {f"level {label}": _level_text(level) for label, level in dimension.levels.items()}
    return {
        "definition": dimension.definition,
        "weight": f"{dimension.weight:g}",
        "sees": ", ".join(dimension.sees),
        "statements": statements or "",
        **levels,
        **{f"category {name}": description for name, description in dimension.categories.items()},
        "not applicable": dimension.not_applicable or "",
    }


def _level_text(level: Level) -> str:
    name = f"{level.name}: " if level.name else ""
    return name + level.description + ("" if level.value is None else f" (value {level.value:g})")


def _anchor_text(anchor: Anchor) -> str:
    why = f" Why: {anchor.why}" if anchor.why else ""
    source = f" (level from {anchor.level_from})" if anchor.level_from else ""
    return f"“{anchor.text}” {anchor.claim}{source}.{why}"
