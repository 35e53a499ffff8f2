"""The comparisons that people make in the app."""

from calibrator.errors import CalibratorError
from calibrator.files.comparisons import OUTCOMES, Comparison, Winner
from calibrator.loop.study import Study
from calibrator.pairwise.design import pair_label
from calibrator.records import now
from calibrator.store.splits import text_key


def save_choice(study: Study, a: str, b: str, winner: Winner | None, rater: str) -> None:
    """A winner of None withdraws the person's choice."""
    texts = {sample.id: sample.text for sample in study.samples if sample.id in (a, b)}
    if len(texts) < 2:
        raise CalibratorError(f"{a!r} and {b!r} are not two of the project's samples. Use ids from the samples file.")
    if winner is not None and winner not in OUTCOMES:
        raise CalibratorError(f"{winner!r} is not a winner. Use a, b or tie.")
    if rater in study.panel.names:
        raise CalibratorError(f"{rater!r} is the name of a judge. Compare under another name.")
    row = (a, b, text_key(texts[a]), text_key(texts[b]), rater, winner, now())
    study.database.query("INSERT INTO human_comparisons VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)


def stored_choices(study: Study) -> list[Comparison]:
    """Each person's latest word, on pairs whose texts are still the ones that they read."""
    rows = study.database.query("SELECT a, b, text_a, text_b, rater, winner FROM human_comparisons ORDER BY id")
    seen = {item for row in rows for item in row[:2]}
    texts = {sample.id: text_key(sample.text) for sample in study.samples if sample.id in seen}
    latest = {
        (rater, *sorted([a, b])): Comparison(a, b, winner, rater, same_pair=pair_label(a, b))
        for a, b, text_a, text_b, rater, winner in rows
        if (texts.get(a), texts.get(b)) == (text_a, text_b)
    }
    return [comparison for comparison in latest.values() if comparison.winner]
