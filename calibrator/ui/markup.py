"""Puts HTML on a page. Streamlit reads most strings as Markdown, which would fetch an image named in a sample,
so all text from users and models goes through here, where everything that is not Markup is escaped."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.files.kept_images import KeptImages
from calibrator.present.images import with_pictures
from calibrator.present.markup import Tone, banner, div, text
from calibrator.ui.app_words import in_app_words
from calibrator.ui.uploads import without_folders

WAYS_OUT = {
    Remedy.RESUME: "Then try again: nothing is paid for twice.",
    Remedy.RAISE_BUDGET: "Raise the budget in Settings, then resume. Nothing is paid for twice.",
    Remedy.CONSENT: "You can set one in Settings.",
    Remedy.MORE_ROUNDS: "Allow more rounds in Settings to go on.",
    Remedy.CALIBRATE: "Go on from the overview.",
    Remedy.START_PROJECT: "Make one under Start.",
    Remedy.DRAFT: "Under Start, give your samples and choose “A new draft”.",
    Remedy.CHOOSE_RUBRIC: "Choose which should count, at the top of the page. Either way, the history keeps them.",
    Remedy.COLLECT_BATCHES: "Whoever sent the batches must collect them, or give them up, first.",
    Remedy.GIVE_SCALE: "Under Options, set “Lowest score” and “Highest score”, such as {} and {}, and tick “Drop "
    "scores off the scale”. If they are true scores, give a scale that holds them.",
    Remedy.CHOOSE_READING: "Pick the right reading below.",
    Remedy.NAME_COLUMNS: "To read other columns, name them under “Change how the file is read”.",
    Remedy.NAME_RATER: "Name that person under “Whose ratings are these?”.",
    Remedy.LAY_OUT_LABELS: "Give it the columns sample_id, rater, dimension and score.",
    Remedy.NAME_ENCODING: "Save it as UTF-8, which Excel calls “CSV UTF-8”.",
}


def show(*children: object) -> None:
    images = KeptImages(st.session_state.get("project") or Path())
    st.html(with_pictures(str(div(*children, css="stack")), images.read))


def note(content: object) -> None:
    show(text(content, "soft"))


def callout(tone: Tone, title: str, body: object = "") -> None:
    show(banner(tone, title, body))


def show_lapses(title: str, sentences: Sequence[str]) -> None:
    """What `Workbench.lapses` says, beside the button that would bring it about."""
    if sentences:
        show(div(text(title, "strong"), *map(text, sentences), css="callout warn"))


def literal(label: str) -> str:
    """For a widget's label, which is Markdown. Anything but plain words goes in as code."""
    label = " ".join(label.split())  # An empty line would end the code.
    return label if label.replace(" ", "").isalnum() else f"`{label.replace('`', 'ˋ')}`"


def explained(error: CalibratorError) -> str:
    return in_app_words(without_folders(error.worded(WAYS_OUT)))
