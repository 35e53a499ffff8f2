"""Asks the proposer what it would ask the owner. Only a person sets this going, and the reply changes no rubric."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from calibrator.agreement.measure import report_on
from calibrator.core.request import CUT_SHORT, Reply, Request
from calibrator.core.rulings import Advice
from calibrator.core.spending import QUESTIONS, Estimate
from calibrator.core.words import excerpt
from calibrator.judging.asking import Failure
from calibrator.judging.loose_json import json_objects
from calibrator.judging.prompts import strict_object
from calibrator.loop.agenda import agenda, last_scored
from calibrator.loop.briefing import Brief
from calibrator.loop.proposer import request_to
from calibrator.loop.shapes import TEXT, TEXTS, list_of, objects_in
from calibrator.project.open_project import OpenProject
from calibrator.project.rulings import standing

MOST_QUESTIONS = 3
MOST_DOUBTS = 3
LONGEST_SENTENCE = 600

_TASK = (
    f"Write no edit yet. Ask the rubric's owner up to {MOST_QUESTIONS} questions about what the dimension means, each "
    "of which one sentence can answer and would settle a kind of case that the raters split on. Do not mention single "
    f"samples or judges in them. List up to {MOST_DOUBTS} samples, if any, where people's score seems to go against "
    "the rubric. Only if the dimension mixes two things, say how to split it. Leave empty what does not apply. Reply "
    'in JSON: {"questions": [text], "doubts": [{"sample": its number, "why": one sentence}], "split": text}'
)
_SCHEMA = strict_object(
    {
        "questions": TEXTS,
        "doubts": list_of({"sample": {"type": "integer"}, "why": TEXT}),
        "split": TEXT,
    }
)


class _Read(NamedTuple):
    advice: Advice
    error: str | None = None


@dataclass
class _Reader:
    names: Sequence[str]
    rated: dict[str, str]
    """The ids of the samples shown that people rated, by their numbers."""

    def read(self, request: Request, reply: Reply) -> dict[str, _Read]:
        objects = [] if reply.finish_reason in CUT_SHORT else json_objects(reply.content or "")
        answer = next((found for found in reversed(objects) if isinstance(found.get("questions"), list)), None)
        if answer is None:
            return {self.names[0]: _Read(Advice(), "its replies held no list of questions")}
        doubts = [(self.rated.get(str(d.get("sample"))), _sentence(d.get("why"))) for d in objects_in(answer, "doubts")]
        advice = Advice(
            questions=list(dict.fromkeys(filter(None, map(_sentence, answer["questions"]))))[:MOST_QUESTIONS],
            doubts=dict([(sample, why) for sample, why in doubts if sample and why][:MOST_DOUBTS]),
            split=_sentence(answer.get("split")),
        )
        return {self.names[0]: _Read(advice)}


def _sentence(written: Any) -> str:
    return excerpt(" ".join(written.split()), LONGEST_SENTENCE) if isinstance(written, str) else ""


def _requests(project: OpenProject) -> dict[Request, _Reader]:
    """One for each dimension that has a case to rule on."""
    if project.proposer is None:
        return {}
    names, requests = {case.dimension.name for case in agenda(project).cases}, {}
    for rubric, dimension, ratings, work in last_scored(project):
        if dimension.name in names:
            report = report_on(work, work, project.settings)
            answers = [ruling.answer for ruling in standing(project, dimension)]
            comments = project.people.comments(dimension)
            brief = Brief(
                rubric, dimension, report, work, ratings, [], comments=comments, rulings=answers, numbered=True
            )
            rated = {
                str(row + 1): work.samples[row].id for row in brief.shown if not np.isnan(work.reference_answers[row])
            }
            requests[request_to(project.proposer, brief, _TASK, _SCHEMA)] = _Reader([dimension.name], rated)
    return requests


def estimate(project: OpenProject) -> Estimate:
    return Estimate.exactly(project.asker.estimate([_requests(project)], QUESTIONS))


def ask(project: OpenProject) -> None:
    requests = _requests(project)
    if not requests:
        return
    with project.caller.forecast.aside(Estimate.exactly(project.asker.estimate([requests], QUESTIONS))):
        answers = project.asker.ask(requests, QUESTIONS, "Asking the proposer for questions", dispensable=True)
    for name, part in (item for request in requests for item in answers[request].items()):
        if isinstance(part, Failure) or part.error:
            project.listener.warning(f"The proposer gave no questions on {name} ({part.error}).")
        else:
            project.store.rulings.save_advice(name, part.advice)
