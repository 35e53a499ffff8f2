"""Unfinished edits of the rubric: what they keep, and how they join other tabs' work and later versions."""

import json
import random

import pytest

from calibrator.core.errors import CalibratorError
from calibrator.core.records import Version
from calibrator.core.rubric import Anchor, Rubric
from calibrator.workbench import Workbench
from calibrator.workbench.drafts import RubricDraft, new_anchor, new_dimension, new_level, remove
from tests import scenarios
from tests.scenarios import NOWHERE, make_project

NAMES = ("clarity", "depth", "文风")


@pytest.fixture
def workbench(tmp_path):
    return Workbench(make_project(tmp_path, NOWHERE, count=30, names=NAMES))


def keep_edited(workbench, name, **changes):
    rubric = workbench.version().rubric
    return workbench.keep(rubric.with_dimension(rubric.dimension(name).edited(**changes)))


def draft_after_a_new_version(workbench, my_level, their_levels):
    draft = workbench.draft()
    draft.dimensions[0]["levels"][my_level - 1]["description"] = "Mine."
    workbench.save_draft(draft)
    keep_edited(workbench, "clarity", levels=their_levels)
    draft = workbench.draft()
    return draft, [level["description"] for level in draft.dimensions[0]["levels"]]


def test_a_draft_takes_in_edits_approved_elsewhere_in_the_rubric(workbench):
    draft, levels = draft_after_a_new_version(workbench, 1, {1: "Bad.", 2: "Theirs.", 3: "Okay."})
    assert (draft.based_on, levels, draft.clashes) == (2, ["Mine.", "Theirs.", "Okay."], [])


def test_an_edit_follows_its_level_to_another_score(workbench):
    _, levels = draft_after_a_new_version(workbench, 2, dict(enumerate(["Bad.", "Weak.", "Okay.", "Good.", "Great."])))
    assert levels == ["Bad.", "Mine.", "Okay.", "Good.", "Great."]


def test_a_draft_that_clashes_with_a_later_version_keeps_both_until_one_is_chosen(workbench):
    draft, levels = draft_after_a_new_version(workbench, 1, {1: "Theirs.", 2: "Also theirs."})
    [clash] = draft.clashes
    assert (levels, clash.other, clash.source) == (["Mine.", "Also theirs."], "Theirs.", "version 2")
    with pytest.raises(CalibratorError, match="changed in two places"):
        workbench.keep_draft(draft)
    draft.settle(clash, use_other=False)
    workbench.save_draft(draft)
    assert workbench.keep_draft(workbench.draft()).rubric.dimensions[0].levels["1"].description == "Mine."


def test_an_anchor_stays_with_its_dimension_when_a_version_reorders_and_renames(workbench):
    draft = workbench.draft()
    draft.add_anchor("clarity", Anchor(score=5, text="Plain."))
    workbench.save_draft(draft)
    rubric = workbench.version().rubric
    clarity, depth, style = rubric.dimensions
    workbench.keep(rubric.model_copy(update={"dimensions": (depth, style, clarity.edited(name="plainness"))}))
    merged = workbench.draft().rubric()
    assert [(d.name, len(d.anchors)) for d in merged.dimensions] == [("depth", 0), ("文风", 0), ("plainness", 1)]


def test_a_tab_neither_removes_nor_discards_nor_keeps_work_that_it_has_not_seen(workbench):
    first = workbench.draft()
    first.fields["name"] = "Seen"
    remove(first.dimensions, "clarity")
    workbench.save_draft(first)
    removing, discarding = workbench.draft(), workbench.draft()
    first.dimensions[0]["definition"] = "Unseen."
    workbench.save_draft(first)

    with pytest.raises(CalibratorError, match="changed elsewhere"):
        workbench.keep_draft(discarding)
    remove(removing.dimensions, "depth")
    workbench.save_draft(removing)
    discarding.go_back_to(RubricDraft.of(workbench.version()))
    workbench.save_draft(discarding)

    rubric = workbench.draft().rubric()
    assert (rubric.name, rubric.names, rubric.dimensions[1].definition) == ("essay", list(NAMES), "Unseen.")


@pytest.mark.parametrize("seed", range(5))
def test_whatever_stale_tabs_do_the_last_text_typed_in_a_box_stands_and_the_one_before_is_offered(workbench, seed):
    rng, tabs, typed = random.Random(seed), [workbench.draft() for _ in range(3)], {}
    for step in range(40):
        draft = tabs[tab := rng.randrange(3)]
        dimension, unseen = rng.choice(draft.dimensions), None
        if rng.random() < 0.3:
            parts = [(dimension["anchors"], new_anchor(score=3)), (dimension["levels"], new_level(100 + step))]
            items, item = rng.choice([*parts, (draft.dimensions, new_dimension(draft.dimensions))])
            items.insert(rng.randint(0, len(items)), item)
        else:
            item = rng.choice([dimension, *dimension["levels"], *dimension["anchors"]])
        field = next(name for name in ("definition", "description", "text") if name in item)
        if typed.get((item["id"], field), item[field]) != item[field]:
            unseen = typed[item["id"], field]
        item[field] = typed[item["id"], field] = f"Text {step}"
        workbench.save_draft(draft)
        tabs[tab] = stored = workbench.draft()
        items = {own["id"]: own for d in stored.dimensions for own in (d, *d["levels"], *d["anchors"])}
        assert {(id_, name): items[id_][name] for id_, name in typed} == typed
        assert unseen is None or unseen in [clash.other for clash in stored.clashes]


def test_a_draft_keeps_every_field_that_the_editor_does_not_show():
    anchor = {"score": 3, "text": "Half.", "sample": "7", "level_from": "a", "kind": "negative", "why": "No."}
    levels = {0: {"name": "none", "value": 0.0, "description": "None."}, 3: {"value": 0.075, "description": "Some."}}
    rules = ["One rule\non two lines,\n\n  or four.", "Another\u2028one."]
    first = {"name": "事实", "definition": "True?", "levels": levels, "anchors": [anchor], "rules": rules}
    first |= {
        "statements": "answer",
        "temperature": 0.3,
        "sees": ["source"],
        "weight": 0.075,
        "not_applicable": "Empty.",
    }
    dimensions = [
        first,
        {"name": "kind", "definition": "Which?", "categories": {"07": "Seven.", "id": "An id."}},
        {"name": "safe", "definition": "Safe?", "levels": {"no": "No.", "yes": "Yes."}, "weight": -1},
        {"name": "mark", "definition": "Mark?", "levels": {"0-4": "Low.", "5-10": "High."}},
    ]
    total = {"temperature": 0.2, "penalty": True, "grades": {"id": 4, "levels": 0}, "pass": 3, "scale": [0, 5]}
    others = {"computed": [{"name": "variety", "metric": "distinct_n", "n": 3}], "pairwise": {"pairs_per_sample": 4}}
    rubric = Rubric.model_validate({"name": "all", "dimensions": dimensions, "total": total, **others})
    draft = RubricDraft.of(Version(number=1, parent=None, rubric=rubric, origin="file", edit="", approver=""))
    assert RubricDraft.model_validate_json(draft.model_dump_json()).rubric() == rubric


def test_a_draft_from_before_items_had_ids_joins_a_later_version(workbench):
    fields = {**scenarios.rubric(NAMES), "computed": [], "total": None}
    for dimension in fields["dimensions"]:
        levels = [
            {"label": str(n), "name": None, "description": d, "value": None} for n, d in dimension["levels"].items()
        ]
        dimension.update(levels=levels, anchors=[], weight=1.0, statements=None, temperature=0.5)
    fields["dimensions"][1]["name"] = "insight"
    workbench.version()
    workbench._store.set_note("draft", json.dumps({"based_on": 1, "fields": fields}))
    keep_edited(workbench, "depth", weight=2)
    assert [(d.name, d.weight) for d in workbench.draft().rubric().dimensions][:2] == [("clarity", 1), ("insight", 2)]


def test_one_sample_is_never_anchored_at_two_scores(workbench):
    draft = workbench.draft()
    for kind, score in (("positive", 5), ("negative", 1), ("negative", 2)):
        assert not draft.add_anchor("depth", Anchor(kind=kind, score=score, text="Essay 1."))
    replaced = draft.add_anchor("depth", Anchor(score=2, text="Essay 1."))
    assert [anchor.claim for anchor in replaced] == ["is a 5", "is not a 2"]
    assert [anchor.claim for anchor in draft.rubric().dimensions[1].anchors] == ["is not a 1", "is a 2"]
    draft.dimensions[1]["anchors"].append(new_anchor(score=5, text="essay  1."))
    with pytest.raises(CalibratorError, match=r"depth: anchors 2 and 3 .* is a 2 and that it is a 5"):
        draft.rubric()


def test_the_history_says_what_each_edit_did(workbench):
    assert keep_edited(workbench, "depth", definition="Deep?").edit == "Reworded depth"
    assert keep_edited(workbench, "depth", levels={1: "No.", 2: "Yes."}).edit == "Changed the levels of depth"
    assert keep_edited(workbench, "depth", anchors=[{"score": 1, "text": "A."}]).edit == "Added anchors to depth"
    draft = workbench.draft()
    draft.dimensions[0].update(name="plainness", definition="Plain?")
    remove(draft.dimensions, "depth")
    draft.dimensions.append(new_dimension([]) | {"name": "wit", "definition": "Witty?"})
    draft.dimensions[-1]["levels"] = [new_level("fail", "No."), new_level("pass", "Yes.")]
    workbench.save_draft(draft)
    assert (
        workbench.keep_draft(draft).edit == "Renamed clarity to plainness; reworded plainness; removed depth; added wit"
    )
    assert [change.place for change in workbench.diff(4) if change.dimension == "plainness"] == ["name", "definition"]
