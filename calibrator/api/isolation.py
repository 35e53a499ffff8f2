"""The API is a guest in another program, and leaves its environment, logging and warnings as it found them."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.listener import Listener

# What litellm and the model libraries set, or are told, while they work.
_VARIABLES = ("LITELLM_", "TIKTOKEN_", "HF_", "TOKENIZERS_", "no_proxy", "NO_PROXY")
_SHARED_LOGGERS = (
    "",
    "asyncio",
    "httpx",
    "httpcore",
    "httpx2",
    "httpcore2",
    "huggingface_hub",
    "LiteLLM",
    "uvicorn.error",
)


WAYS_OUT = {
    Remedy.RESUME: "Then make the same call again.",
    Remedy.RAISE_BUDGET: "Raise the budget, and make the same call again.",
    Remedy.CONSENT: "Pass yes=True to go ahead, or set a budget.",
    Remedy.MORE_ROUNDS: "Raise stop.max_rounds to go on.",
    Remedy.CALIBRATE: "Go on with Project.run().",
    Remedy.START_PROJECT: "Start one with Project.create().",
    Remedy.DRAFT: "Project.draft() writes one from a sentence, an assignment, a judge prompt or a promptfoo config.",
    Remedy.CHOOSE_RUBRIC: "Copy those edits into the file from Project.export(), or undo the change to it.",
    Remedy.COLLECT_BATCHES: "Collect them first, at a terminal, with `calibrator score --batch`.",
    Remedy.GIVE_SCALE: 'Drop such scores with scales={{"*": ({}, {})}} and drop_off_scale=True, or widen the scale.',
    Remedy.CHOOSE_READING: "Say which reading is right:{:keywords}",
    Remedy.NAME_COLUMNS: "To read other columns, use sample_column=, rater_column=, dimension_column= or "
    "score_columns=.",
    Remedy.NAME_RATER: "Name that person with rater=.",
    Remedy.LAY_OUT_LABELS: "Say how to read it with labels_layout=:{:dict}",
    Remedy.NAME_ENCODING: "Save it as UTF-8, or name its encoding with encoding=.",
}


@contextmanager
def worded_for_python() -> Iterator[None]:
    try:
        yield
    except CalibratorError as error:
        error.args, error.remedy = (error.worded(WAYS_OUT),), None
        raise


@contextmanager
def leaving_no_trace() -> Iterator[None]:
    variables = {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)}
    loggers = [(log, log.level, list(log.filters)) for log in map(logging.getLogger, _SHARED_LOGGERS)]
    try:
        with warnings.catch_warnings(), worded_for_python():
            yield
    finally:
        for name in [name for name in os.environ if name.startswith(_VARIABLES) and name not in variables]:
            del os.environ[name]
        os.environ.update(variables)
        for log, level, filters in loggers:
            log.setLevel(level)
            log.filters = filters


class Warner(Listener):
    def __init__(self, yes: bool = False) -> None:
        self._yes = yes

    def agrees(self, warning: str) -> bool:
        return self._yes

    def warning(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)
