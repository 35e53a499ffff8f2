"""Commands that ask the judges."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from calibrator.cli.base import (
    PATH,
    THRESHOLDS_NOT_MET,
    WAITING_FOR_REVIEW,
    asking_options,
    by_option,
    json_option,
    project_argument,
    version_option,
    yes_option,
)
from calibrator.cli.session import opened

if TYPE_CHECKING:
    from calibrator.cli.terminal import Terminal
    from calibrator.workbench import Workbench

BATCHES_PENDING = 3


def approve_option(default: str | None) -> Callable[[Any], Any]:
    return click.option(
        "--approve",
        type=click.Choice(["ask", "auto", "later"]),
        default=default,
        help="Review edits now, take those that measure better or promising, or pause for `review`. "
        f"Default: {default or 'ask at a terminal, else later'}.",
    )


def calibrate(workbench: "Workbench", terminal: "Terminal", approve: str | None) -> int:
    """Runs the loop, tells how it ended, and returns the exit status."""
    from calibrator.cli.reviewing import TerminalReviewer
    from calibrator.cli.ruling import TerminalRulings

    if approve == "ask" and terminal.is_quiet:
        raise click.UsageError("--json cannot ask questions. Use --approve auto or later.")
    asks, mark = approve == "ask" or (approve is None and terminal.can_ask), workbench.mark()
    if asks and terminal.can_ask:
        terminal.offer_rulings = TerminalRulings(workbench, terminal)
    terminal.what_was_read(workbench.people_read())
    result = workbench.run(TerminalReviewer(workbench, terminal) if asks else "auto" if approve == "auto" else "later")
    terminal.document(result.as_json(), workbench.spend())
    terminal.result(result, workbench.conclusion(), workbench.spend(mark))
    place = shlex.quote(str(workbench.folder))
    if result.status == "awaiting_review":
        terminal.say(f"Next: calibrator review {place}")
    elif result.version > 1:
        terminal.say(f"See the edits: calibrator diff {place}    Take the rubric: calibrator export {place}")
    if result.status in ("plateau", "max_rounds"):
        terminal.say(f"Settle the hardest cases: calibrator worksheet {place} --out worksheet.xlsx")
    return {"converged": 0, "awaiting_review": WAITING_FOR_REVIEW}.get(result.status or "", THRESHOLDS_NOT_MET)


@click.command()
@project_argument
@approve_option(None)
@asking_options
def run(project: Path, approve: str | None, **asking: Any) -> None:
    """Start or resume calibrating.

    Exits with 0 when the thresholds are met, 3 when proposals wait for review, and 4 when it stops short.
    """
    with opened(project, **asking) as (workbench, terminal):
        if asking["dry_run"]:
            return terminal.dry_run(workbench.estimate_run())
        raise click.exceptions.Exit(calibrate(workbench, terminal, approve))


@click.command()
@project_argument
@click.option("--approve", type=int, multiple=True, metavar="ID", help="Approve this proposal.")
@click.option("--reject", type=int, multiple=True, metavar="ID", help="Reject this proposal.")
@click.option("--reason", default="", help="Why you reject it. The proposer is told.")
@click.option("--revise", type=int, metavar="ID", help="Change this proposal in $EDITOR, and try it again.")
@click.option("--file", type=PATH, help="With --revise: the revised dimension, in place of $EDITOR.")
@yes_option
@json_option
def review(
    project: Path,
    approve: tuple[int, ...],
    reject: tuple[int, ...],
    reason: str,
    revise: int | None,
    file: Path | None,
    **flags: bool,
) -> None:
    """List, approve, revise or reject waiting proposals."""
    from calibrator.cli.reviewing import TerminalReviewer, revision_of

    if file and revise is None:
        raise click.UsageError("--file goes with --revise ID.")
    with opened(project, **flags) as (workbench, terminal):
        if workbench.settings.calls == "joint" and approve and len(approve) + len(reject) + bool(revise) > 1:
            raise click.UsageError(
                "In joint mode, approving an edit has the others tried again under new ids. Approve one on its own."
            )
        for proposal in approve:
            workbench.approve(proposal)
        for proposal in reject:
            workbench.reject(proposal, reason)
        if revise is not None and (revision := revision_of(workbench.proposal(revise), file)):
            workbench.revise(revise, revision)
        reviewer = TerminalReviewer(workbench, terminal)
        if terminal.can_ask and not (approve or reject or revise):
            while decision := next(filter(None, map(reviewer, workbench.waiting())), None):
                workbench.decide(decision)
        else:
            for waiting in workbench.waiting():
                reviewer.show(waiting)
        left = workbench.waiting()
        terminal.document({"waiting": [{"dimension": p.dimension, **p.model_dump(mode="json")} for p in left]})
        place = shlex.quote(str(project))
        terminal.say(
            f"\nDecide with: calibrator review {place} --approve ID | --revise ID | --reject ID --reason TEXT"
            if left
            else f"No proposal is waiting. Next: calibrator run {place}"
        )


@click.command()
@project_argument
@click.option("--out", type=PATH, help="Write the worksheet: .xlsx or .csv.")
@click.option("--import", "filled", type=PATH, help="Read the rulings in a worksheet that has been filled in.")
@click.option("--no-questions", is_flag=True, help="Do not ask the proposer for its questions. No call is made.")
@yes_option
@json_option
def worksheet(project: Path, out: Path | None, filled: Path | None, no_questions: bool, **flags: bool) -> None:
    """Write the cases and questions that most need a ruling, or import the answers."""
    from calibrator.core.words import plural
    from calibrator.present.wording import split_suggestion

    if bool(out) == bool(filled):
        raise click.UsageError("Give either --out FILE or --import FILE.")
    with opened(project, **flags) as (workbench, terminal):
        place, mark = shlex.quote(str(project)), workbench.mark()
        if filled:
            imported = workbench.import_worksheet(filled)
            terminal.document(imported._asdict())
            return terminal.say(f"{imported.sentence}\nTo try them as an edit: calibrator run {place}")
        cases, questions, splits, _ = workbench.worksheet(out, questions=not no_questions)
        spends = workbench.spend(mark)
        terminal.document({"out": str(out), "cases": len(cases), "questions": len(questions), "splits": splits}, spends)
        terminal.spend(spends)
        for name, suggestion in splits.items():
            terminal.say(split_suggestion(name, suggestion))
        return terminal.say(
            f"Wrote {plural(len(cases), 'case')} and {plural(len(questions), 'question')} to {out}. Give a case its "
            "`level` and, if you like, a `reason`. Answer a question under `reason`. Rows may stay blank.\n"
            f"Then: calibrator worksheet {place} --import {shlex.quote(str(out))}"
        )


@click.command("try")
@click.argument("paths", metavar="[PROJECT] RUBRIC", type=PATH, nargs=-1, required=True)
@click.option("--keep", is_flag=True, help="Make it the current version, with the trial as its evidence.")
@yes_option
@json_option
def try_rubric(paths: tuple[Path, ...], keep: bool, yes: bool, as_json: bool) -> None:
    """Measure your own edit against the current version."""
    from calibrator.files.rubrics import load_rubric

    if len(paths) > 2:
        raise click.UsageError("Give one rubric file, after the project if that is not this folder.")
    with opened(paths[0] if len(paths) == 2 else Path(), as_json, yes) as (workbench, terminal):
        rubric, mark = load_rubric(paths[-1]), workbench.mark()
        trials = workbench.try_rubric(rubric)
        for name, trial in trials.items():
            terminal.trial(name, trial)
        if not trials:
            terminal.say("Judges would see no difference from the current version, so there is nothing to try.")
        terminal.spend(workbench.spend(mark))
        for sentence in workbench.lapses(rubric, trials):
            terminal.warning(sentence if keep else f"If you keep it: {sentence}")
        if keep:
            terminal.say(f"It is now version {workbench.keep(rubric, trials).number}.")
        elif trials:
            terminal.say("Add --keep to make it the current version. That makes no new calls.")
        untried = {"verdict": "inconclusive", "sentence": "The dimension is unchanged, and was not tried."}
        results = {n: trials[n].model_dump(mode="json") if n in trials else untried for n in rubric.names}
        terminal.document({"dimensions": results})


@click.command()
@project_argument
@click.option("--out", type=PATH, help="The ratings file: .csv, .tsv, .xlsx, .jsonl or .parquet.")
@click.option("--wide", is_flag=True, help="One row a sample, with scores and their consensus but no reasons.")
@click.option("--samples", type=PATH, help="Score this folder, or table with the project's columns, instead.")
@version_option
@click.option("--judge", metavar="NAME", help="Use this judge alone. `calibrator judges` says which.")
@by_option
@click.option("--batch", is_flag=True, help="Use the providers' batch services. Exits with 3 until all is collected.")
@click.option("--abandon-batches", is_flag=True, help="First give up the pending batches, and what they cost.")
@asking_options
def score(
    project: Path,
    out: Path | None,
    wide: bool,
    samples: Path | None,
    version: int | None,
    judge: str | None,
    by: str | None,
    batch: bool,
    abandon_batches: bool,
    **asking: Any,
) -> None:
    """Score every sample with one version of the rubric, and give the results."""
    if not (out or abandon_batches or asking["dry_run"]):
        raise click.UsageError("Missing option '--out'.")
    with opened(project, **asking) as (workbench, terminal):
        if samples:
            terminal.read(workbench.preview(samples))
        if asking["dry_run"]:
            return terminal.dry_run(workbench.estimate_scoring(version, samples, batch, judge))
        if abandon_batches:
            workbench.abandon_batches()
        if out is None:
            return terminal.document({"pending": 0})
        mark = workbench.mark()
        written = (workbench.score_in_batches if batch else workbench.score)(out, version, samples, wide, judge, by)
        spends = workbench.spend(mark)
        terminal.document({**written.as_json(), "out": str(out)}, spends)
        terminal.spend(spends)
        if written.pending is not None:
            terminal.say(f"Requests waiting in batches: {written.pending:,}. Run the same command again later.")
            raise click.exceptions.Exit(BATCHES_PENDING)
        terminal.written(written, out)
        written.check()
        place = shlex.quote(str(project))
        importing = f", or import them with `calibrator people {place} --import FILE`" * (samples is None)
        return terminal.results(written.results, f"rate some under Results in `calibrator ui {place}`{importing}")


COMMANDS = (run, review, worksheet, try_rubric, score)
