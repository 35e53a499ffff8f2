"""What an import of people's ratings does, for the terminal and the app alike."""

from calibrator.core.imports import Merge, RatingsImport
from calibrator.core.ratings import HumanRating
from calibrator.core.rubric import Rubric
from calibrator.core.words import plural
from calibrator.files.columns import listed
from calibrator.present.grid import Grid
from calibrator.present.wording import snippet

ROWS_SHOWN = 10


def answer_of(rating: HumanRating, rubric: Rubric) -> str:
    """As a person gave it: pass, not 1."""
    if isinstance(rating.score, str):
        return rating.score
    offered = next((own.offered for own in rubric.dimensions if own.name == rating.dimension and own.is_worded), {})
    return next((word for score, word in offered.items() if score == rating.score), f"{rating.score:g}")


def sections(merge: Merge, rubric: Rubric) -> list[Grid]:
    """The first few of the changed, the unmatched and the new."""

    def row(rating: HumanRating, *more: str) -> list[str]:
        return [snippet(cell, 60) for cell in (str(rating.row), *rating[:3], *more)]

    def given(rating: HumanRating) -> str:
        return answer_of(rating, rubric) + f" ({rating.reason})" * bool(rating.reason)

    few = slice(ROWS_SHOWN)
    changed = [row(new, given(old), given(new)) for old, new in merge.changed[few]]
    parts = [
        ("Changed", len(merge.changed), ("Was", "Becomes"), changed),
        (
            "Unmatched, and left out",
            len(merge.unmatched),
            ("Why",),
            [[*row(own), why] for own, why in merge.unmatched[few]],
        ),
        ("New", len(merge.new), ("Answer",), [row(own, given(own)) for own in merge.new[few]]),
    ]
    return [
        Grid(
            f"{title}: {f'the first {ROWS_SHOWN} of ' * (count > ROWS_SHOWN)}{count:,}",
            ("Row", "Sample", "Rater", "Dimension", *columns),
            rows,
        )
        for title, count, columns, rows in parts
        if count
    ]


def account(own: RatingsImport) -> str:
    held = f"{plural(own.new, 'new rating')} and {own.changed:,} changed"
    return f"{held}, by {listed(own.raters)}. Imported on {own.created[:10]}."


def removed(own: RatingsImport) -> str:
    return f"The import of {own.file} is removed. Its ratings no longer count, unless they were also given elsewhere."
