"""Replacing a project's samples, adding to them, and reading other columns."""

import json
from collections import Counter

import pytest
from PIL import Image

from calibrator.core.errors import CalibratorError
from calibrator.core.sample import SampleSource
from calibrator.core.spending import total
from calibrator.files.added_samples import join_samples
from calibrator.files.samples import load_samples
from calibrator.workbench import Workbench
from tests import scenarios


def written(path, rows, **columns):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))
    return SampleSource(path=str(path), **columns)


def test_the_preview_foretells_splits_ratings_and_calls_and_changes_nothing(tmp_path):
    project = scenarios.make_project(tmp_path / "project", "http://127.0.0.1:9/v1", count=60, proposer="none")
    workbench = scenarios.answered_by(scenarios.agreeing, project)
    workbench.version()
    old, old_file = workbench.samples, (project / "samples.csv").read_bytes()
    for sample in old[:12]:
        workbench._store.people.add_rating(sample, "Ann", "clarity", "1 to 5", 3)
    workbench.run()
    rows = [{"id": s.id, "text": s.text + " Mended." * (n < 8)} for n, s in enumerate(old) if n >= 5]
    rows += [{"id": f"new {n}", "text": f"Essay {n} is new."} for n in range(100, 120)]
    source, splits = written(tmp_path / "new.jsonl", rows), {s.id: workbench.split_of(s) for s in old}
    known = workbench._store.splits.all()

    change, scoring = workbench.preview_samples(source), workbench.estimate_scoring_of(source)

    assert (change.same, change.reworded, change.new, change.removed) == (52, 3, 20, 5)
    assert (change.ratings, change.ratings_lapsed, change.result_lapses) == (12, 8, True)
    assert workbench._store.splits.all() == known and Workbench(project).current_run()

    workbench.use_samples(source)
    (tmp_path / "new.jsonl").unlink()
    calls = []
    now = scenarios.answered_by(lambda call: calls.append(call) or scenarios.agreeing(call), project)
    now.score(tmp_path / "out.csv")
    assert len(calls) == total(scoring.first).calls == 2 * 23
    assert Counter(map(now.split_of, now.samples)) == change.splits
    assert all(now.split_of(s) == splits[s.id] for s in now.samples if s.id in splits)
    assert (len(now.people_ratings()), (project / "samples.csv").read_bytes()) == (4, old_file)
    with pytest.raises(CalibratorError, match="changed meanwhile"):
        workbench.use_samples(SampleSource(path=str(project / "samples.csv")))

    now.use_samples(SampleSource(path=str(project / "samples.csv")))
    assert (Workbench(project).settings.samples.path, len(Workbench(project).people_ratings())) == ("samples.csv", 12)


def test_the_projects_file_of_ratings_never_counts_for_another_text(tmp_path):
    project = scenarios.make_project(tmp_path, "http://127.0.0.1:9/v1", count=40, human_ratings="people.csv")
    (project / "people.csv").write_text("sample_id,rater,dimension,score\n001,Ann,clarity,3\n002,Ann,clarity,4\n")
    source = written(tmp_path / "new.jsonl", [{"id": "001", "text": "Another essay."}])

    change = Workbench(project).preview_samples(source)

    assert change.ratings_lapsed == 2 and isinstance(change.calibrating, str)
    Workbench(project).use_samples(source)
    with (project / "people.csv").open("a") as file:
        file.write("001,Bo,clarity,2\n")
    now = Workbench(project)
    assert not now.people_ratings()
    assert "people.csv: 2 ratings set aside, from row 2" in " ".join(now.warnings())

    now.import_ratings(project / "people.csv")
    assert (len(now.people_ratings()), now.outdated_ratings()) == (2, "")
    now.use_samples(SampleSource(path=str(project / "samples.csv")))
    assert ("001", "Ann", "clarity", 3) in [rating[:4] for rating in Workbench(project).people_ratings()]


def test_joined_samples_read_exactly_as_they_did_apart(tmp_path):
    texts = ['=SUM(1;2), "quoted"', "  第一行\n\n第二行\u2028 ", "a\r\nb", '[{"role": "assistant", "content": "Hi."}]']
    own = written(tmp_path / "a.jsonl", [{"id": f"00{n}", "text": t, "topic": "x"} for n, t in enumerate(texts)])
    (tmp_path / "b.csv").write_text("Sample ID;TEXT;year\n9;新的一篇作文，写得很好。;2024\n", encoding="gb18030")

    joined, known = join_samples(own, tmp_path / "b.csv", tmp_path / "scratch")

    samples = load_samples(joined, tmp_path)
    assert [(s.id, s.text) for s in samples[:4]] == [(s.id, s.text) for s in load_samples(own, tmp_path)]
    assert (samples[4].id, samples[4].attributes, known) == ("9", {"topic": "", "year": "2024"}, 0)


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([{"id": "1", "text": "Another."}], "uses for another text"),
        ([{"id": "1", "text": "One."}], "in the project already"),
        ([{"text": "Two."}], "has none"),
        ([{"id": "2", "essay": "Two."}], "no column 'text'"),
    ],
)
def test_samples_that_cannot_be_added_are_refused_with_the_cause(tmp_path, rows, said):
    own = written(tmp_path / "a.jsonl", [{"id": "1", "text": "One."}])
    written(tmp_path / "b.jsonl", rows)
    with pytest.raises(CalibratorError, match=said):
        join_samples(own, tmp_path / "b.jsonl", tmp_path / "scratch")


def test_numbered_samples_keep_their_numbers_and_documents_join_documents(tmp_path):
    own = written(tmp_path / "a.jsonl", [{"text": "One."}, {"text": "Two."}])
    written(tmp_path / "b.jsonl", [{"text": "Two."}, {"text": "Three."}])
    joined, known = join_samples(own, tmp_path / "b.jsonl", tmp_path / "scratch")
    assert ([s.id + s.text for s in load_samples(joined, tmp_path)], known) == (["1One.", "2Two.", "3Three."], 1)

    for name in ("old/安.txt", "new/安.txt", "new/ben.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"By {name[4]}.", encoding="utf-8")
    joined, known = join_samples(SampleSource(path=str(tmp_path / "old")), tmp_path / "new", tmp_path / "scratch")
    assert ([s.id for s in load_samples(joined, tmp_path)], known) == (["ben", "安"], 1)


def test_added_samples_bring_their_images(tmp_path):
    sources = []
    for colour in ("red", "blue"):
        rows = [{"id": colour, "text": "A square.", "photo": f"{colour}.png"}]
        sources.append(written(tmp_path / colour / "s.jsonl", rows, images=["photo"]))
        Image.new("RGB", (8, 8), colour).save(tmp_path / colour / f"{colour}.png")

    joined, _ = join_samples(sources[0], tmp_path / "blue" / "s.jsonl", tmp_path / "scratch")

    assert load_samples(joined, tmp_path) == [sample for own in sources for sample in load_samples(own, tmp_path)]
