import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from calibrator.core.sample import Sample
from calibrator.project.dealing import place_samples
from calibrator.store import Store


def numbered(count):
    return [Sample(str(n), f"text {n}", {}) for n in range(count)]


def splits(folder, samples, seed=0, anchors=()):
    store = Store(Path(folder))
    placed = place_samples(store, samples, seed, anchors)
    store.close()
    return {sample: place.split for sample, place in placed.items()}


def test_shares_are_exact_and_follow_the_seed_not_the_row_order(tmp_path):
    first = splits(tmp_path / "a", numbered(200))
    assert Counter(first.values()) == {"work": 50, "check": 90, "sealed": 60}
    assert splits(tmp_path / "b", numbered(200)[::-1]) == first
    assert splits(tmp_path / "c", numbered(200), seed=1) != first


ROWS = st.lists(st.tuples(st.integers(0, 30), st.none() | st.sampled_from("abcdef")), min_size=1, max_size=40)


@given(ROWS, ROWS)
def test_duplicates_and_groups_stay_together_and_adding_samples_moves_none(old, new):
    samples = [
        Sample(str(n), f"Text  {t}".upper() if n % 2 else f"text {t}", {}, g) for n, (t, g) in enumerate(old + new)
    ]
    with tempfile.TemporaryDirectory() as folder:
        before, after = splits(folder, samples[: len(old)]), splits(folder, samples)
    for i, (text, group) in enumerate(old):
        for j, (other_text, other_group) in enumerate(old):
            if text == other_text or (group and group == other_group):
                assert before[str(i)] == before[str(j)]
    assert before.items() <= after.items()


def test_a_sample_keeps_its_split_when_its_text_is_mended(tmp_path):
    before = splits(tmp_path, numbered(40))
    assert splits(tmp_path, [Sample(s.id, f"{s.text}.", {}) for s in numbered(40)]) == before


def test_samples_that_are_anchors_already_go_to_work(tmp_path):
    placed = splits(tmp_path, numbered(40), anchors=[f"Text {n}" for n in range(6)])
    assert {placed[str(n)] for n in range(6)} == {"work"}
