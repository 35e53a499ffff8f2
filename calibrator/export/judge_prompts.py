"""The requests that the project's judges are sent, made by the code that sends them."""

from collections.abc import Sequence
from typing import Any

from calibrator.core.rubric import Rubric
from calibrator.export.provenance import Source
from calibrator.export.tool_limits import beyond_judging, has_values, has_weights, naming

_SAMPLE = "<sample>"
_STATEMENTS = "First statement. Second statement."


def notes(rubric: Rubric) -> list[str]:
    return [
        *beyond_judging(rubric),
        *(["Weights are left out, since judges never see them."] if has_weights(rubric) else []),
        *naming("The levels' values are left out", (d.name for d in rubric.dimensions if has_values(d))),
        *naming(
            "Shown for two statements, without the splitting of a text into them or the joining of their scores",
            (d.name for d in rubric.dimensions if d.statements),
        ),
    ]


def write(source: Source, notes: Sequence[str]) -> dict[str, Any]:
    from calibrator.core.sample import Sample
    from calibrator.judging.questions import questions

    rubric, settings = source.rubric, source.settings
    sample = Sample("", _SAMPLE, {d.statements: _STATEMENTS for d in rubric.dimensions if d.statements})
    prompts: dict[tuple[str, str], dict[str, Any]] = {}
    for judge in settings.judges:
        for question in questions(judge, rubric, rubric.names, settings.calls == "joint"):
            request = question.requests(sample, 0)[0]
            frame = request.frame
            if not judge.can.write and frame.labels:
                asked: dict[str, Any] = {"prompt": frame.system + request.message, "labels": frame.labels}
            else:
                asked = {"system": frame.system, "user": request.message, "reply_schema": frame.schema}
            prompt = {"dimensions": question.names, "judges": [], **asked}
            prompts.setdefault((repr(question.names), frame.system), prompt)["judges"].append(judge.name)
    use = f"The sample's text replaces {_SAMPLE}. Its fence must be longer than any run of backticks inside it."
    return {"calls": settings.calls, "prompts": list(prompts.values()), "exported": source.record([*notes, use])}
