"""A sample as people read it, and what was read from a file of them."""

from markupsafe import Markup

from calibrator.core.sample import Sample, as_text
from calibrator.core.turns import ASSISTANT, USER, Turn
from calibrator.files.sample_preview import Preview
from calibrator.present.markup import card, div, pill, table, tag, text
from calibrator.present.wording import snippet

_LONG_CONTEXT = 400
_TURNS_UNFOLDED = 4


def sample_view(sample: Sample) -> Markup:
    """Of a long conversation, the earlier turns are folded away, so that what is judged is in sight."""
    if not (turns := sample.turns):
        return text(sample.text, "reading")
    judged = next((i for i, turn in enumerate(turns) if turn.judged), 0)
    asked = max((i for i in range(judged) if turns[i].role == USER), default=0)
    start = asked if judged > _TURNS_UNFOLDED else 0
    earlier = tag("details", tag("summary", f"{start} earlier", css="soft"), *map(_turn, turns[:start]), css="turns")
    images = text(as_text(sample.images)) if sample.images else ""
    return div(images, earlier if start else "", *map(_turn, turns[start:]), css="turns")


def _turn(turn: Turn) -> Markup:
    body = text(turn.text, "raw" if turn.action else "reading")
    if turn.judged:
        return div(div(text(turn.label, "strong"), pill("To be rated", "info"), css="row"), body, css="turn judged")
    if len(turn.text) > _LONG_CONTEXT and (turn.action or turn.role not in (USER, ASSISTANT, "")):
        summary = tag("summary", f"{turn.label}: {snippet(turn.text, 80)}", css="soft")
        return tag("details", summary, body, css="turn")
    return div(text(turn.label, "soft"), body, css="turn")


def facts_table(preview: Preview) -> Markup:
    return table((), preview.facts.items(), "labelled")


def attributes_line(sample: Sample) -> str:
    return " · ".join(f"{name}: {snippet(value, 60)}" for name, value in sample.attributes.items() if value)


def sample_card(sample: Sample) -> Markup:
    hidden = attributes_line(sample)
    return card(
        text(f"Sample {sample.id}, as judges see it", "strong"),
        sample_view(sample),
        text(f"Hidden from them: {snippet(hidden, 400)}", "soft") if hidden else "",
    )
