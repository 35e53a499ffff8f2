"""Tests of the judges. A result is shown only for a model exactly as it was tested, with the key that it had."""

from collections.abc import Sequence

import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.records import JudgeTest
from calibrator.core.settings import Judge
from calibrator.core.strict import digest
from calibrator.present import wording
from calibrator.present.markup import card, cards, div, pill, text
from calibrator.providers.families import without_a_key
from calibrator.providers.keys import Keys, variable_of
from calibrator.ui import activity
from calibrator.ui.app_words import in_app_words
from calibrator.ui.markup import callout, explained, note, show
from calibrator.workbench import Workbench, jobs
from calibrator.workbench.jobs import Job


@st.cache_resource(show_spinner=False)
def _tested() -> dict[float, list[str]]:
    """By when a test started, its models' fingerprints. Only in memory, since they are made from keys."""
    return {}


def _models(raters: Sequence[Judge], proposer: Judge | None) -> list[Judge]:
    """Those that a test asks, in the order of its results."""
    return [*raters, *([proposer] if proposer and proposer.name not in [own.name for own in raters] else [])]


def _fingerprint(model: Judge, keys: Keys) -> str:
    model = keys.resolve(model)
    return digest([model.model_dump(exclude={"api_key_env"}), None if keys.lacks(model) else keys.key_for(model)])


def start(workbench: Workbench) -> None:
    settings, keys, job = workbench.settings, Keys(workbench.folder), Job(kind="test")
    _tested()[job.started] = [_fingerprint(model, keys) for model in _models(settings.raters, settings.writer)]
    if not jobs.start(workbench, job):
        raise CalibratorError("The project is being worked on, so no test was started. Try again when that ends.")


def results(workbench: Workbench, raters: Sequence[Judge], proposer: Judge | None, keys: Keys) -> None:
    """Of the project's latest test, for the models as a form has them now."""
    job = jobs.latest_job(workbench)
    if job is None or job.started not in _tested():
        return
    tested, models = _tested()[job.started], _models(raters, proposer)
    now = [_fingerprint(model, keys) for model in models]
    if job.is_active:
        activity.watch(workbench, workbench.progress_stamp())
    elif job.error and now == tested:
        callout("bad", "The test could not run", explained(CalibratorError(job.error, job.remedy)))
    elif job.tests:
        found = dict(zip(tested, job.tests, strict=False))
        show(cards((_card(model, found.get(own), keys) for model, own in zip(models, now, strict=True)), 260))
        if proposer is None:
            note("There is no proposer to reword levels, so the edits will be anchor examples only.")
        elif len(models) == len(raters):
            note(f"{proposer.name} is also the proposer, which drafts the edits.")


def _failure(model: Judge, error: str, keys: Keys) -> str:
    """The usual advice on a missing key names Settings and the project's folder, and under Start there is neither."""
    model = keys.resolve(model)
    if variable_of(model) in error and (keys.lacks(model) or not keys.key_for(model)):
        return f"It needs its key. Paste it under “API key” above. {without_a_key(model)}"
    return error


def _card(model: Judge, test: JudgeTest | None, keys: Keys) -> object:
    if test is None:
        name, status, said = model.name, pill("Not tested", "plain"), "It, or its key, has changed since the test."
    else:
        name, status = test.judge, pill("Failed", "bad") if test.error else pill("Works", "good")
        scored = f"It gave a sample {wording.scores([test.score])}. {wording.snippet(test.reason, 200)}"
        said = _failure(model, test.error, keys) if test.error else "It replied." if test.score is None else scored
    return card(div(text(name, "strong"), status, css="row"), text(in_app_words(said), "soft"))
