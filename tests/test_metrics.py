import math
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from pydantic import ValidationError
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy, percentileofscore

from calibrator.core.computed import OPTIONS, Computed
from calibrator.core.errors import CalibratorError
from calibrator.core.sample import Sample
from calibrator.metrics import diversity, semantic
from calibrator.metrics.compute import METRICS, Context, compute, needs_all_samples, read_corpus
from calibrator.metrics.text import sentences, words


def embed(texts):
    """Each text has its own random vector, not of unit length."""
    return np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=6) for text in texts])


def measure(texts, folder=None, groups=None, **spec):
    samples = [Sample(str(i), text, {}, groups and groups[i]) for i, text in enumerate(texts)]
    return compute(Computed(name="x", **spec), samples, Context(folder, embed))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t pay $3.50, Bob!", "don't pay 3.50 bob"),
        ("我用ＧＰＴ4写了12，34篇。", "我 用 gpt4 写 了 12 34 篇"),
        ("Ёлка — это ДЕРЕВО.", "ёлка это дерево"),
        ("ねこ・カメ", "ね こ カ メ"),
        ("हिंदी भाषा", "हिंदी भाषा"),
    ],
)
def test_words_follow_the_script(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    "marked",
    [
        'Dr. Lee paid $3.50 for No. 7.| "Why?" she asked.| J. K. Rowling said no.| So did I.| Done',
        "他说：“好。”|我们读了《为什么？》这本书！|真的吗?|圆周率约为3.14。",
        '他走了。|"别走。"|她说。',
        "В 2020 г. он жил в г. Москве, т.е. дома.| «Да!» — сказал он.| Это было в 1999 г.| Всё.",
        "See example.com, e.g. Page two.| Wait... what?",
        "the food was good.| the service was slow.",
        "Open at 9 a.m. on Jan. 5, with tea etc. for all!| it cost 5 тыс. руб. за день.",
    ],
)
def test_sentences_end_where_a_reader_would_stop(marked):
    assert sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_list_lines_are_sentences_without_their_marks():
    assert sentences("1. First\n- Second\n\n---\n2、第三\n3.5 is a number") == [
        "First",
        "Second",
        "第三",
        "3.5 is a number",
    ]


@given(st.text('aБ字 .!?。"”\n', max_size=40))
def test_splitting_into_sentences_loses_no_word(text):
    assert [word for sentence in sentences(text) for word in words(sentence)] == words(text)


def test_ngrams_stop_at_the_end_of_each_text():
    assert diversity.distinct_n(["好好好", "好 a b"]) == 3 / 4
    assert diversity.distinct_n(["one", "two"]) is None


@given(st.text("甲乙丙丁", min_size=1))
def test_entropy_matches_scipy(text):
    assert diversity.ngram_entropy(text, 1) == pytest.approx(entropy([text.count(c) for c in set(text)], base=2))


@given(st.lists(st.text("甲乙丙丁", max_size=12), min_size=2, max_size=7), st.integers(1, 5))
def test_self_bleu_matches_nltk(texts, n):
    tokens = [list(text) for text in texts]
    expected = [
        sentence_bleu(tokens[:i] + tokens[i + 1 :], own, [1 / n] * n, SmoothingFunction().method1)
        for i, own in enumerate(tokens)
    ]
    assert diversity.bleu_against_others(texts, n) == pytest.approx(expected, abs=1e-12)
    assert diversity.self_bleu(texts, n) == pytest.approx(np.mean(expected), abs=1e-12)


@given(st.lists(st.text("abc", min_size=1, max_size=3), min_size=2, max_size=12))
def test_semantic_diversity_matches_scipy(texts):
    assert semantic.semantic_diversity(texts, embed) == pytest.approx(pdist(embed(texts), "cosine").mean(), abs=1e-5)


def test_novelty_and_its_percentile_match_scipy_across_blocks(monkeypatch):
    monkeypatch.setattr(semantic, "_BLOCK", 7)
    corpus, texts = [f"old {i}" for i in range(40)], [f"new {i}" for i in range(20)]
    novelties = cdist(embed(texts), embed(corpus), "cosine").min(axis=1)
    own = np.sort(cdist(embed(corpus), embed(corpus), "cosine"))[:, 1]
    assert semantic.novelty(texts, corpus, embed) == pytest.approx(novelties, abs=1e-6)
    expected = percentileofscore(own, novelties, "strict") / 100
    assert semantic.novelty_percentile(texts, corpus, embed) == pytest.approx(expected)


def test_a_copy_has_no_novelty_even_in_a_corpus_of_duplicates():
    corpus = [f"text {i % 10}" for i in range(20)]
    assert not semantic.novelty(corpus, corpus, embed).any()
    assert not semantic.novelty_percentile(corpus, corpus, embed).any()


def test_coherence_compares_only_neighbours():
    cosines = 1 - cdist(embed(["一。", "二。", "三。"]), embed(["一。", "二。", "三。"]), "cosine")
    expected = pytest.approx((cosines[0, 1] + cosines[1, 2]) / 2, abs=1e-6)
    assert semantic.coherence("一。二。三。", embed) == expected
    assert measure(["一。二。三。"], metric="coherence")[0].score == expected


def test_a_vector_with_no_direction_is_refused():
    with pytest.raises(CalibratorError, match="non-zero"):
        semantic.semantic_diversity(["a", "b"], lambda texts: np.zeros((2, 3)))


def test_groups_are_measured_apart():
    texts, groups = ["a b c d", "e f g h", "a b c d", "a b c d", "i j"], ["p", "q", "p", "q", "r"]
    assert [v.score for v in measure(texts, groups=groups, metric="self_bleu")] == [1, 0, 1, 0, None]
    assert [v.score for v in measure(texts, groups=groups, metric="distinct_n", by="group")] == [0.5, 1, 0.5, 1, 1]
    assert measure(texts, metric="ngram_entropy", by="group", n=4, weight=0)[0].score == pytest.approx(
        0.75 * math.log2(4 / 3) + 0.25 * 2
    )


def test_by_sample_a_texts_sentences_are_compared_with_each_other():
    texts = ["我很开心。我很开心。", "我很开心。天下雨了。"]
    assert [v.score for v in measure(texts, metric="self_bleu", by="sample")] == [1, 0]
    same, apart = measure(texts, metric="semantic_diversity", by="sample")
    assert (same.score, apart.score) == (0, pytest.approx(pdist(embed(sentences(texts[1])), "cosine")[0], abs=1e-6))
    assert not needs_all_samples(Computed(name="x", metric="self_bleu", by="sample"))
    assert needs_all_samples(Computed(name="x", metric="self_bleu"))


@pytest.mark.parametrize("metric", ["distinct_n", "self_bleu", "semantic_diversity", "coherence"])
def test_what_is_undefined_is_an_error_and_not_a_number(metric):
    assert all(v.score is None and v.error for v in measure(["Alone.", "?!"], metric=metric))


def test_a_corpus_is_embedded_once_for_every_part_and_metric(tmp_path):
    (tmp_path / "old.txt").write_text("one\n\ntwo\nthree\n")
    seen = []
    context = Context(tmp_path, lambda texts: seen.extend(texts) or embed(texts))
    for metric in ("novelty_percentile", "novelty"):
        spec = Computed(name="x", metric=metric, corpus="old.txt", column="title")
        [verdict] = compute(spec, [Sample("1", "ignored", {"title": "two"})], context)
        assert verdict.score == 0
    assert "“two”" in verdict.reason
    assert seen == ["one", "two", "three", "two", "two"]


def test_a_corpus_table_gives_the_measured_column_or_else_its_text(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("id,title,text\n1,Rain,It rained.\n2,,It snowed.\n")
    assert read_corpus(path, "title") == ["Rain"]
    assert read_corpus(path, "answer") == read_corpus(path) == ["It rained.", "It snowed."]


@pytest.mark.parametrize(("content", "problem"), [(None, "does not exist"), ("one\n", "fewer than two")])
def test_an_unusable_corpus_is_named(tmp_path, content, problem):
    if content:
        (tmp_path / "old.txt").write_text(content)
    with pytest.raises(CalibratorError, match=f"old.txt.*{problem}"):
        measure(["text"], tmp_path, metric="novelty", corpus="old.txt")


def test_every_metric_that_a_rubric_accepts_can_be_computed():
    assert METRICS.keys() == OPTIONS.keys()


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"metric": "rouge"}, "Use one of distinct_n"),
        ({"metric": "coherence", "n": 2}, "takes no 'n'"),
        ({"metric": "novelty"}, "needs 'corpus'"),
        ({"metric": "quote_accuracy"}, "needs 'source'"),
        ({"metric": "ngram_entropy"}, "no natural best"),
        ({"metric": "coherence", "scale": [1, 1]}, "are the same"),
    ],
)
def test_options_that_do_not_fit_the_metric_are_refused(fields, problem):
    with pytest.raises(ValidationError, match=problem):
        Computed(name="x", **fields)


def test_less_self_bleu_is_better():
    assert Computed(name="x", metric="self_bleu").worst_and_best == (1, 0)
