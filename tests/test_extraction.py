import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.quotes import cases, flagged
from calibrator.metrics.extraction import (
    check_quotes,
    entity_f1,
    entity_precision,
    entity_recall,
    keyword_frequency,
    keyword_relevance,
    quote_accuracy,
)
from calibrator.metrics.extraction_cells import Entity, read_entities, read_records
from calibrator.metrics.quotes import _spans
from calibrator.metrics.quotes_wording import wording

SOURCE = "Alder Ltd: The oven is slow. The oven leaks.\nBirch: The price is fair.\nCedar: No news.\nElm: Closed."


def finding(quote, own, other="Nothing to report"):
    [found] = check_quotes(json.dumps({"A": {"quotes": [quote]}}), json.dumps({"B": other, "A": own}))
    return found


def test_entities_are_counted_once_and_the_wrong_ones_named():
    output = "alder: oven\nBirch: price\nBIRCH: fair\nFir: oven"
    assert entity_precision(output, SOURCE).score == pytest.approx(2 / 3)
    assert entity_recall(output, SOURCE).score == 2 / 4
    verdict = entity_f1(output, SOURCE)
    assert verdict.score == pytest.approx(4 / 7)
    assert "Missed: Cedar; Elm. No record: Fir." in verdict.reason


@pytest.mark.parametrize(
    ("name", "source"), [("Shop 12", "Shop 1: x"), ("Acme", "Acme Ltd: x\nAcme Inc: y"), ("Al", "Alder: x")]
)
def test_a_similar_or_ambiguous_name_is_not_the_entity(name, source):
    assert entity_precision(f"{name}: x", source).score == 0


def test_an_empty_extraction_recalls_nothing_and_has_no_other_score():
    assert entity_recall("[]", SOURCE).score == entity_f1("", SOURCE).score == 0
    for metric in (entity_precision, keyword_frequency, quote_accuracy):
        assert metric("[]", SOURCE).score is None


@pytest.mark.parametrize(
    "output",
    [
        'A: oven, price; "It leaks, badly"',
        "- **A**: oven、price 「It leaks, badly」",
        'A:\nSummary: Unhappy, on the whole.\nKeywords: oven, price\nQuotes:\n  - "It leaks, badly"',
        "客户：A\n关键词：oven，price\n原话：“It leaks, badly”",
        '```json\n[{"Name": "A", "keywords": ["oven", "price"], "quote": "It leaks, badly"}]\n```',
        '{"A": {"关键词": "oven、price", "引用": [{"text": "It leaks, badly", "page": 3}]}}',
        '{"entities": [{"客户名称": "A", "tags": ["oven", "price"], "原话": ["It leaks, badly"]}]}',
    ],
)
def test_every_format_reads_the_same(output):
    assert read_entities(output, ["A"]) == [Entity("A", ["oven", "price"], ["It leaks, badly"])]


def test_records_continue_over_lines_and_repeat():
    source = "A: one\nmet at 10:30 today\n  Plan: two\nB: three\na: four"
    assert read_records(source) == {"A": "one\nmet at 10:30 today\n  Plan: two\nfour", "B": "three"}


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ('[{"name": ', "not valid JSON"),
        ("Just prose", "names no entity"),
        ('A: "open', "unpaired"),
        ('[{"quotes": ["x"]}]', "no entity"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(f'Birch: "{"word " * 1001}"', "more than 1000 words", id="long"),
    ],
)
def test_an_unreadable_cell_is_an_error_and_not_a_score(output, cause):
    verdict = quote_accuracy(output, SOURCE)
    assert verdict.score is None
    assert cause in verdict.error


def test_keywords_count_as_whole_words_in_their_own_record():
    verdict = keyword_frequency("Alder: oven, price, low\nBirch: Price", SOURCE)
    assert verdict.score == 2 / 4
    assert "oven (Alder Ltd) 2" in verdict.reason
    assert keyword_frequency("甲：烤箱、冰柜", "甲：新烤箱很好用").score == 1 / 2


def test_keyword_relevance_takes_the_nearest_sentence_of_the_own_record():
    vectors = {"Up.": [0, 1], "Right.": [1, 0], "Down.": [0, -1], "slant": [0.6, 0.8]}
    verdict = keyword_relevance(
        "A: slant\nB: slant\nC: slant", "A: Up. Right.\nB: Down.", lambda texts: np.array([vectors[t] for t in texts])
    )
    assert verdict.score == pytest.approx((0.8 + 0 + 0) / 3)


@pytest.mark.parametrize(
    ("record", "quote"),
    [
        ("We do not want to pay 1,200 for the oven.", "We don't want to pay twelve hundred for this oven"),
        ("I don't mind the price and the staff are friendly.", "the staff are friendly"),
        ("The oven is slow. We met on site. Send a new one.", "The oven is slow … send a new one"),
        ("If the price drops, we will sign the lease.", "We will sign the lease if the price drops"),
        ("我们一直没有收到那三百五十台烤箱。", "我们没收到那350台烤箱"),
        ("这批烤箱的质量还不错，我们很满意。", "这批烤箱的质量还可以，我们很满意"),
        ("Мы не получили три новые печи на прошлой неделе.", "Мы не получили 3 печи на прошлой неделе"),
    ],
)
def test_light_rewording_is_correct(record, quote):
    assert finding(quote, record).status == "correct"


@pytest.mark.parametrize(
    ("record", "quote", "change"),
    [
        ("We bought 3 ovens and 5 mixers.", "We bought 5 ovens", "number"),
        ("The rent went from 300 to 500 this year.", "The rent went from 500 to 300 this year", "number"),
        ("The freezer stays at -18 all night.", "The freezer stays at 18 all night", "number"),
        ("我们下个月要订三台烤箱。", "我们下个月要订五台烤箱", "number"),
        ("Мы заказали две печи для кухни.", "Мы заказали пять печей для кухни", "number"),
        ("I don't think the price is fair.", "the price is fair", "negation"),
        ("I am not at all happy with it.", "I am ... happy with it", "negation"),
        ("The oven we bought is not at all good.", "The oven we bought is good", "negation"),
        ("The oven is not cheap but it is good.", "The oven is cheap but it is not good", "negation"),
        ("We are unhappy with the new oven.", "We are happy with the new oven", "negation"),
        ("我们对这批烤箱很满意。", "我们对这批烤箱很不满意", "negation"),
        ("We wont renew the oven contract.", "We will renew the oven contract", "negation"),
        ("We dont want the new oven.", "We want the new oven", "negation"),
        ("The new oven costs $5K in all.", "The new oven costs $5M in all", "number"),
        ("The dose in the recipe is .5 mg a day.", "The dose in the recipe is 5 mg a day", "number"),
        ("Новая печь стоит 5 тыс. рублей.", "Новая печь стоит 5 млн рублей", "number"),
        ("Мы не довольны новой печью.", "Мы довольны новой печью", "negation"),
    ],
)
def test_a_changed_number_or_negation_is_absent(record, quote, change):
    found = finding(quote, record)
    assert (found.status, found.change) == ("absent", f"a {change} differs")


def test_the_best_match_decides_and_the_named_entity_wins_a_tie():
    own, other = "The oven in our kitchen is far too loud", "The mixer in our kitchen is far too loud"
    quote = "The mixer in our kitchen is much too loud"
    assert finding(quote, own, other)[2:4] == ("misattributed", "B")
    assert finding(quote, other, other)[2:4] == ("correct", "A")
    assert "is from the record of Birch" in quote_accuracy('Cedar: "The price is fair"', SOURCE).reason


@pytest.mark.parametrize(
    ("written", "digits"),
    [
        ("two hundred five thousand", "205000"),
        ("twenty-one", "21"),
        ("一千零五", "1005"),
        ("一万二", "12000"),
        ("十五", "15"),
        ("二〇二四", "2024"),
        ("3.5万", "35000"),
        ("35K", "35000"),
        ("2 млн", "2000000"),
        ("двести сорок пять", "245"),
    ],
)
def test_a_number_has_one_spelling(written, digits):
    assert wording(written).tokens == [f"#{digits}"]


@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=5), st.lists(st.sampled_from("abcdxy"), max_size=25))
def test_the_search_finds_the_span_that_trying_every_one_does(quote, record):
    spans = (record[i : i + n] for i in range(len(record)) for n in range(1, len(quote) * 3 // 2 + 4))
    best = max((2 * (Counter(quote) & Counter(s)).total() / (len(quote) + len(s)) for s in spans), default=0)
    assert max((score for score, _, _ in _spans(quote, record, 0.6)), default=0) == (best if best >= 0.6 else 0)


PIECES = [*'AB:：\n "“”[]{},.-1五十万不…', "name", '"quotes"', "null", "two ", "thousand "]
CELLS = st.lists(st.sampled_from(PIECES), max_size=20).map("".join) | st.text(max_size=20)


@given(CELLS, CELLS)
def test_any_cells_give_a_score_or_an_error(output, source):
    for cells in ((output, source), (f'A: x, "{output}"', f"A: {source}")):
        for metric in (entity_precision, entity_recall, entity_f1, keyword_frequency, quote_accuracy):
            verdict = metric(*cells)
            assert verdict.error if verdict.score is None else 0 <= verdict.score <= 1


@pytest.mark.parametrize("language", ["en", "zh"])
def test_generated_misattributions_are_found_and_rewordings_pass(language):
    counts = flagged(cases(language, each=40))
    assert counts["traced"] >= 38
    assert counts["reworded"] <= 1


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_errors_planted_in_the_starter_samples_are_found(language):
    with (Path(__file__).parents[1] / "samples" / f"extraction-{language}.csv").open(encoding="utf-8") as file:
        scores = [quote_accuracy(row["extraction"], row["source"]).score for row in csv.DictReader(file)]
    assert scores == pytest.approx([1, 1 / 2, 1 / 2, 1 / 2, 1, 2 / 3])
