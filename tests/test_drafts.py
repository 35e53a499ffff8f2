from calibrator.workbench import Workbench
from tests.scenarios import make_project


def draft_after_a_new_version(folder, my_level, their_level):
    workbench = Workbench(make_project(folder, "http://127.0.0.1:9/v1"))
    first = workbench.version()
    draft = workbench.draft()
    draft.fields["dimensions"][0]["levels"][my_level - 1]["description"] = "Mine."
    workbench.save_draft(draft)
    dimension = first.rubric.dimensions[0]
    workbench.keep(
        first.rubric.with_dimension(dimension.edited(levels=dimension.levels | {str(their_level): "Theirs."}))
    )
    draft = workbench.draft()
    return draft.based_on, [level.description for level in draft.rubric().dimensions[0].levels.values()][:2]


def test_a_draft_takes_in_edits_approved_elsewhere_in_the_rubric(tmp_path):
    assert draft_after_a_new_version(tmp_path, 1, 2) == (2, ["Mine.", "Theirs."])


def test_a_draft_that_clashes_with_a_later_version_is_kept_and_says_where_it_began(tmp_path):
    assert draft_after_a_new_version(tmp_path, 1, 1) == (1, ["Mine.", "Weak."])
