"""What a person rates by: all that the judges are told."""

from collections.abc import Sequence

from markupsafe import Markup

from calibrator.core.rubric import Anchor, Dimension
from calibrator.core.sample import Sample, fold
from calibrator.present import figures
from calibrator.present.markup import card, div, text


def instructions_card(*instructions: str) -> Markup:
    given = [text(own) for own in instructions if own]
    return card(text("Instructions", "title"), *given) if given else Markup()


def anchors_beside(dimension: Dimension, rated: Sequence[Sample]) -> list[Anchor]:
    """Without any that would give away the answer for one of the samples being `rated`."""
    return [anchor for anchor in dimension.anchors if not any(_gives_away(anchor, own) for own in rated)]


def dimension_card(dimension: Dimension, rated: Sequence[Sample]) -> Markup:
    return card(
        text(dimension.name, "title"),
        text(dimension.meaning),
        figures.levels_table(dimension),
        *(
            div(text(f"This example {anchor.claim}", "strong"), text(anchor.text, "example"), text(anchor.why, "soft"))
            for anchor in anchors_beside(dimension, rated)
        ),
    )


def _gives_away(anchor: Anchor, sample: Sample) -> bool:
    """An anchor that was pasted in has no id, and is often one column of a sample, or a good part of its text."""
    example = fold(anchor.text)
    texts = map(fold, (sample.text, sample.judged, *(cell for _, cell in sample.parts)))
    pairs = (sorted((example, own), key=len) for own in texts)
    return anchor.sample == sample.id or any(short in long and len(long) <= 3 * len(short) for short, long in pairs)
