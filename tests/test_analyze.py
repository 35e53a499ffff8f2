"""`calibrator analyze`, at the terminal and in the app."""

import csv
import json

import krippendorff
import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from scipy import stats

from calibrator.cli import main
from tests.browser import CHROMIUM, button, choose, chromium, go, running_app, upload

COUNT = 120
TRUTH = np.random.default_rng(0).integers(1, 6, COUNT).astype(float)


def noisy(seed, deviation):
    return (TRUTH + np.random.default_rng(seed).normal(0, deviation, COUNT)).round().clip(1, 5)


def write(folder, columns):
    """`columns` holds scores by (rater, dimension, version). NaN leaves no row."""
    rows = [(f"s{n}", *key, s) for key, own in columns.items() for n, s in enumerate(own) if not np.isnan(s)]
    with (folder / "ratings.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("sample_id", "rater", "dimension", "version", "score"), *rows])
    return folder / "ratings.csv"


def run(*words):
    return CliRunner().invoke(main, ["analyze", *map(str, words)], catch_exceptions=False)


def document(*words):
    assert run(*words).exit_code == 0
    return json.loads(run(*words, "--json").stdout)


def two_versions(folder):
    columns = {("![a](x.png)", "d", "v1"): noisy(1, 2), ("b", "d", "v1"): noisy(2, 2), ("ann", "d", ""): TRUTH}
    return write(folder, columns | {("![a](x.png)", "d", "v2"): noisy(3, 0.3), ("b", "d", "v2"): noisy(4, 0.3)})


def test_figures_match_scipy_and_krippendorff_with_missing_scores(tmp_path):
    a, b = noisy(1, 1) + 0.25, noisy(2, 1)
    b[:7] = np.nan
    report = document(write(tmp_path, {("b", "d", ""): b, ("a", "d", ""): a}))["dimensions"]["d"]
    [pair] = report["pairs"]
    assert (pair["a"], pair["n"], report["scale"]) == ("a", COUNT - 7, {"low": 1, "high": 6, "inferred": True})
    assert pair["pearson"] == pytest.approx(stats.pearsonr(a[7:], b[7:])[0])
    assert pair["spearman"] == pytest.approx(stats.spearmanr(a[7:], b[7:])[0])
    assert pair["bias"] == pytest.approx(np.nanmean(a - b))
    assert report["alpha"] == pytest.approx(krippendorff.alpha([a, b], level_of_measurement="interval"))


@pytest.mark.parametrize(("code", "count"), [(-1, 1), (-1, 40), (-2, 15), (99, 1), (9, 15), (88, 15), (-999, 60)])
def test_a_code_for_failure_is_never_counted_unasked(tmp_path, code, count):
    path = write(tmp_path, {("a", "d", ""): TRUTH, ("b", "d", ""): [code] * count + [*TRUTH[count:]]})
    refused = run(path)
    assert refused.exit_code == 1
    assert f"row {COUNT + 2}: {code} looks like the code of a failed rating" in refused.stderr
    [dropped] = document(path, "--scale", "1:5", "--drop-off-scale")["dimensions"]["d"]["pairs"]
    [counted] = document(path, "--scale=-999:99")["dimensions"]["d"]["pairs"]
    assert (dropped["n"], dropped["mad"], counted["n"]) == (COUNT - count, 0, COUNT)


@pytest.mark.parametrize(
    "levels", [(-1, 0, 1), (-1, 1), (-1, 0, 1, 2), (-3, -1, 0, 1, 3), (0, 40, 99), (0, 1, 6), (1, 2, 5)]
)
def test_true_scores_that_look_like_codes_are_counted(tmp_path, levels):
    scores = np.resize(levels, COUNT)
    found = document(write(tmp_path, {("a", "d", ""): scores, ("b", "d", ""): scores}))
    assert found["dimensions"]["d"]["scale"] == {"low": levels[0], "high": levels[-1], "inferred": True}
    assert (found["doubt"] is not None) == (levels == (-1, 0, 1))


@pytest.mark.parametrize("codes", [[-1, -0.333], [-0.333], [-1, -0.333, 0.333, 0.667] * 8, [-99, -31.5] * 9, [35.667]])
def test_failure_codes_averaged_with_scores_stop_the_command(tmp_path, codes):
    path = write(tmp_path, {("a", "d", ""): TRUTH, ("b", "d", ""): [*codes, *TRUTH[len(codes) :]]})
    assert f"row {COUNT + 2}: {codes[0]} looks like the code of a failed rating" in run(path).stderr
    [dropped] = document(path, "--scale", "1:5", "--drop-off-scale")["dimensions"]["d"]["pairs"]
    [counted] = document(path, "--scale=-99:99")["dimensions"]["d"]["pairs"]
    assert (dropped["n"], dropped["mad"], counted["n"]) == (COUNT - len(codes), 0, COUNT)


def test_the_scale_that_is_suggested_leaves_out_all_averaged_codes(tmp_path):
    path = write(tmp_path, {("a", "d", ""): TRUTH, ("b", "d", ""): [-1, -0.333, 0, 0.667, *TRUTH[4:]]})
    assert "(4 such scores there). Give the scale with --scale, such as 1:5" in run(path).stderr


def test_standardised_scores_are_counted(tmp_path):
    scores = np.random.default_rng(0).normal(size=COUNT)
    assert document(write(tmp_path, {("a", "d", ""): scores, ("b", "d", ""): scores}))["passed"]


def test_answers_to_one_prompt_are_resampled_together(tmp_path):
    path = write(tmp_path, {("a", "d", ""): TRUTH[:30].repeat(4), ("b", "d", ""): noisy(1, 1)[:30].repeat(4)})

    def width(column):
        (tmp_path / "samples.csv").write_text("\n".join([f"id,{column}", *(f"s{n},p{n // 4}" for n in range(COUNT))]))
        low, high = document(path, "--samples", tmp_path / "samples.csv")["dimensions"]["d"]["mad_interval"]
        return high - low

    # Four copies of each of 30 samples pass for 120, which halves the interval.
    assert width("Prompt ID") / width("shelf") == pytest.approx(2, abs=0.35)


def test_undefined_stays_undefined_and_never_passes(tmp_path):
    flat = np.full(COUNT, 3)
    found = document(write(tmp_path, {("a", "flat", ""): flat, ("b", "flat", ""): flat, ("c", "alone", ""): TRUTH}))
    flat, alone = found["dimensions"].values()
    assert (flat["raters"], flat["alpha"], flat["pairs"][0]["pearson"]) == (["a", "b"], None, None)
    assert "collapsed" in flat["diagnoses"]
    assert (alone["pairs"], alone["diagnoses"], found["passed"]) == ([], ["too_few"], False)


def test_versions_are_compared_and_people_go_with_each(tmp_path):
    found = document(two_versions(tmp_path), "--people", "Ann")
    first, last = (found["versions"][version]["dimensions"]["d"] for version in ("v1", "v2"))
    assert (found["version"], found["dimensions"]["d"]) == ("v2", last)
    assert (first["passed"], last["passed"], first["people"]["n"], last["people"]["n"]) == (False, True, COUNT, COUNT)
    comparison = found["comparisons"]["v2"]["d"]
    assert comparison["gain"]["gain"] == pytest.approx(last["ccc"] - first["ccc"])
    assert comparison["gain"]["low"] > 0 and comparison["with_people"]["low"] > 0
    own = comparison["self_agreement"]["b"]
    assert own["pearson"] == pytest.approx(stats.pearsonr(noisy(2, 2), noisy(4, 0.3))[0])


def test_a_version_gains_nothing_by_skipping_hard_samples_or_raters(tmp_path):
    a, b = noisy(1, 1), noisy(2, 1)
    first = {("a", "d", "1"): a, ("b", "d", "1"): b, ("bad", "d", "1"): noisy(3, 9)}
    later = {(rater, "d", "2"): np.where(a == b, a, np.nan) for rater in "ab"}
    assert document(write(tmp_path, first | later))["comparisons"]["2"]["d"]["gain"]["gain"] == 0


def test_a_blank_version_may_not_contradict_a_named_one(tmp_path):
    assert "both with a version" in run(write(tmp_path, {("a", "d", "1"): [1], ("a", "d", ""): [2]})).stderr


def test_a_single_judge_is_compared_with_the_mean_of_people(tmp_path):
    judge, ann, bo = noisy(1, 1), noisy(2, 1), noisy(3, 1)
    path = write(tmp_path, {("judge", "d", ""): judge, ("ann", "d", ""): ann, ("bo", "d", ""): bo})
    [pair] = document(path, "--people", "ann,bo")["dimensions"]["d"]["pairs"]
    assert (pair["b"], pair["mad"]) == ("people", pytest.approx(np.abs(judge - (ann + bo) / 2).mean()))
    assert "no rater 'cy'" in run(path, "--people", "cy").stderr


def test_a_score_off_the_scale_is_refused_or_dropped(tmp_path):
    path = write(tmp_path, {("a", "d", ""): [1, -1, *TRUTH[2:]], ("b", "d", ""): TRUTH})
    assert "row 3: -1 is off the scale" in run(path, "--scale", "d=1:5").stderr
    assert document(path, "--scale", "1:5", "--drop-off-scale")["dimensions"]["d"]["pairs"][0]["n"] == COUNT - 1


def test_raters_who_share_out_the_samples_can_pass(tmp_path):
    block = np.arange(COUNT) % 4
    columns = {(f"r{n}", "d", ""): np.where((block - n) % 4 < 2, noisy(n, 0.3), np.nan) for n in range(4)}
    path = write(tmp_path, columns)
    report = document(path)["dimensions"]["d"]
    assert report["passed"] and sorted(pair["n"] for pair in report["pairs"]) == [0, 0, 30, 30, 30, 30]
    assert "too_few" in document(path, "--min-coverage", 0.9)["dimensions"]["d"]["diagnoses"]


def test_a_crowd_with_little_overlap_gets_alpha_and_no_verdict_from_chance_pairs(tmp_path):
    dice = np.random.default_rng(0)
    given = dice.permuted(np.tile(np.arange(12) < 3, (COUNT, 1)), axis=1)
    path = write(tmp_path, {(f"r{n}", "d", ""): np.where(given[:, n], noisy(n, 0.7), np.nan) for n in range(12)})
    report = document(path)["dimensions"]["d"]
    assert report["alpha"] > 0.6
    assert (report["passed"], report["correlation"], report["diagnoses"]) == (False, None, ["too_few"])


def test_attributes_from_a_file_without_text_name_the_subgroup(tmp_path):
    poem = np.arange(COUNT) % 4 == 0
    path = write(tmp_path, {("a", "d", ""): TRUTH, ("b", "d", ""): np.where(poem, (TRUTH + 1) % 5 + 1, TRUTH)})
    rows = [f"s{n},{'poem' if poem[n] else 'prose'},{n % 3}" for n in reversed(range(COUNT))]
    (tmp_path / "samples.csv").write_text("\n".join(["id,kind,author", *rows]))
    report = document(path, "--samples", tmp_path / "samples.csv")["dimensions"]["d"]
    assert [(f["attribute"], f["value"]) for f in report["findings"] if f["kind"] == "subgroup"] == [("kind", "poem")]
    grouped = document(path, "--samples", tmp_path / "samples.csv", "--group", "author")["dimensions"]["d"]
    assert report["alpha_interval"] and grouped["alpha_interval"] is None


def test_the_summary_ranks_by_gap_and_guards_formulas(tmp_path):
    (tmp_path / "wide.csv").write_text("id,a,b,c\nalone,2,,\nclose,1,2,\n=far,1,1,4\n")
    assert run(tmp_path / "wide.csv", "--out", tmp_path / "out.csv").exit_code == 0
    assert (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()[1:] == [
        "'=far,score,,3,2,1,1.732050808,3",
        "close,score,,2,1.5,1.5,0.7071067812,1",
        "alone,score,,1,2,2,,",
    ]
    assert "never overwritten" in run(tmp_path / "wide.csv", "--out", tmp_path / "wide.csv").stderr


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
def test_the_page_analyses_an_upload_with_no_project(tmp_path):
    with running_app(tmp_path) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 3000})
        page.goto(url)
        go(page, "Analyze")
        expect(page.locator("h1")).to_have_text("Analyze")
        upload(page, "Ratings", two_versions(tmp_path))
        expect(page.get_by_text("Version v2: 1 of 1 dimension meets the thresholds.")).to_be_visible()
        expect(page.get_by_role("cell", name="![a](x.png)", exact=True).first).to_be_visible()
        choose(page, "Version in detail", "v1")
        expect(page.get_by_text("Reword the levels that raters confuse")).to_be_visible()
        with page.expect_download() as download:
            button(page, "Download each sample's summary").click()
        assert len(download.value.path().read_text().splitlines()) == 1 + 2 * COUNT
        page.get_by_test_id("stMultiSelect").filter(has_text="are categories").locator("input").click()
        page.get_by_role("option", name="d", exact=True).click()
        expect(page.get_by_text("5 categories*")).to_be_visible()
        (tmp_path / "unclear.csv").write_text("item,model,score\np,x,1\np,y,2\nq,x,4\nq,y,5")
        upload(page, "Ratings", tmp_path / "unclear.csv")
        expect(page.get_by_text("Say how to read this file")).to_be_visible()
        choose(page, "Which is it?", "'model' names the rater")
        expect(page.get_by_text("2 raters, from column 'model': x, y.")).to_be_visible()
        expect(page.get_by_test_id("stException")).to_have_count(0)


@pytest.mark.parametrize("mean", ["Panel", "MeanScore", "r_mean", "平均值", "Средний балл"])
def test_the_raters_own_mean_is_no_rater(tmp_path, mean):
    a, b = noisy(1, 1), noisy(2, 1)
    found = document(write(tmp_path, {("r1", "d", ""): a, ("r2", "d", ""): b, (mean, "d", ""): (a + b) / 2}))
    assert found["dimensions"]["d"]["alpha"] == pytest.approx(krippendorff.alpha([a, b]))
    assert any(f"mean or vote: {mean}" in note for note in found["notes"])


def test_russian_headers_are_understood(tmp_path):
    (tmp_path / "ru.csv").write_text("Номер,Эксперт,Критерий,Оценка\n1,а,стиль,2\n1,б,стиль,3\n", encoding="utf-8")
    assert document(tmp_path / "ru.csv")["dimensions"]["стиль"]["raters"] == ["а", "б"]


@pytest.mark.parametrize(("usual", "rare", "passes"), [(5, 1, True), (3, 4, False)])
def test_agreeing_on_rare_failures_is_no_collapse(tmp_path, usual, rare, passes):
    scores = np.where(np.arange(COUNT) % 20 == 0, rare, usual)
    path = write(tmp_path, {("a", "d", ""): scores, ("b", "d", ""): scores})
    assert document(path, "--scale", "1:5")["passed"] == passes
