"""What other samples would mean for a project, in words."""

from collections import Counter

from calibrator.core.sample import Split
from calibrator.core.sample_change import SamplesChange
from calibrator.core.spending import Estimate
from calibrator.core.words import plural
from calibrator.present.spending import estimate_summary


def consequences(change: SamplesChange, scoring: Estimate | None) -> dict[str, str]:
    counts = {
        "as they are": change.same,
        "new": change.new,
        "with other text under the same id": change.reworded,
        "removed": change.removed,
    }
    facts = {
        "Samples": ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) + ".",
        "Splits": _splits(change),
        "People's ratings": _people(change),
        "Calibration": change.result_lapses and "The last run no longer counts. The rubric and its versions stay.",
        "To calibrate": estimate_summary(change.calibrating)
        if not isinstance(change.calibrating, str)
        else f"It could not start. {change.calibrating}",
        "To score them all": scoring and estimate_summary(scoring),
        "Cost": "The change itself is free. Every reply stays stored, and none is paid for twice.",
    }
    return {name: fact for name, fact in facts.items() if fact}


def _splits(change: SamplesChange) -> str:
    def sizes(counts: Counter[Split | None]) -> str:
        return f"{counts['work']:,} work, {counts['check']:,} check and {counts['sealed']:,} sealed"

    rule = (
        "A sample whose text or id is known stays in its split."
        if change.is_split_fixed
        else "All are dealt afresh, since nothing has been calibrated on them."
    )
    unused = f" Calibrating leaves out {change.splits[None]:,}, which are beyond its limit." * bool(change.splits[None])
    return f"From {sizes(change.splits_before)} to {sizes(change.splits)}. {rule}{unused}"


def _people(change: SamplesChange) -> str:
    lapsed = [
        *[f"{change.ratings_lapsed:,} of {plural(change.ratings, 'rating')}"] * bool(change.ratings_lapsed),
        *[plural(change.comparisons_lapsed, "comparison")] * bool(change.comparisons_lapsed),
    ]
    if not lapsed:
        return f"None of the {change.ratings:,} is set aside." if change.ratings else "There are none yet."
    return (
        f"{' and '.join(lapsed)} would be set aside, since what people read is gone or changed. "
        "They count again if those samples come back."
    )
