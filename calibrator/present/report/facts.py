"""What a report may show, read from the store alone."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PureWindowsPath

from calibrator.core.choice import JudgeChoice
from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import Rating, Ratings, cause_of
from calibrator.core.results import Scored
from calibrator.core.totals import Totals, total_up
from calibrator.judging.panel import Assignment
from calibrator.present.choice import worded
from calibrator.project.open_project import OpenProject
from calibrator.project.published import Published, published
from calibrator.project.scoring import Scoring
from calibrator.project.shipping import choose_judge


class Facts:
    def __init__(self, project: OpenProject, scored: Scored | None = None, version: int | None = None) -> None:
        self.project = project
        self.scored = scored or Scored()
        self.version = project.history.version(version)
        self.versions = project.history.versions()[: self.version.number]
        self.rubric = self.version.rubric
        run = project.evidence.current_run()
        self.run = run if run and run.version == self.version.number else None
        self.sealed = self.run.sealed if self.run and not self.run.unanswered else None
        """None unless the run is finished and still speaks for the project."""
        own = project.history.rounds(self.run.id) if self.run else []
        latest = own[-1].measurement if own and self.version.rates_like(self.versions[own[-1].version - 1]) else None
        self.measurement = self.sealed.after if self.sealed else latest
        self.split = "sealed" if self.sealed else "check"
        self.samples = project.samples if self.sealed else project.splits.unsealed()
        self.texts = {sample.id: sample.judged for sample in self.samples}

    @cached_property
    def ratings(self) -> Ratings:
        return self.project.panel.recall(Assignment(self.rubric, self.rubric.names, self.samples))

    @cached_property
    def result(self) -> Published | None:
        return published(self.project, self.version, self.scored)

    @cached_property
    def _scoring(self) -> Scoring | None:
        """What gave the result."""
        if not self.result:
            return None
        panel = self.project.panel
        judges = panel.of(judge for judge in panel.judges if judge.name in self.result.judges)
        return Scoring(self.project, self.version, self.scored.samples, judges)

    def judged(self) -> Iterator[Rating]:
        """Every rating that was asked for: of the file that the result is of, or else of the project's samples."""
        names, scoring = self.rubric.names, self._scoring if self.scored.samples else None
        parts = scoring.stored_parts() if scoring else [self.project.evidence.stored_ratings(self.version, names)]
        return (r for part in parts for r in part if r.dimension in names and (r.error or r.score is not None))

    @cached_property
    def totals(self) -> tuple[Totals, list[int]] | None:
        """With each sample's unit. Of the result's samples, or else of those that are scored in full so far."""
        project = self.project
        if scoring := self._scoring:
            if (totals := scoring.stored_totals()) is None:
                return None
            return totals, scoring.units() if self.scored.samples else project.splits.units(project.samples)
        ratings = project.stored_scores(self.version).scored_in_full(self.rubric.names)
        if not (ratings.samples and self.rubric.has_totals):
            return None
        return total_up(self.rubric, ratings), project.splits.units(ratings.samples)

    @cached_property
    def choice(self) -> JudgeChoice:
        return worded(choose_judge(self.project, self.version))

    @cached_property
    def measured(self) -> Ratings:
        """The ratings behind `measurement`."""
        if self.sealed:
            samples = self.project.splits.of("sealed", self.versions[self.sealed.first_version - 1].rubric, self.rubric)
        else:
            samples = self.project.splits.of("check", self.rubric)
        rows = {sample.id: row for row, sample in enumerate(self.samples)}
        return self.ratings.only([rows[sample.id] for sample in samples])


class Redactor:
    """Takes keys, the models' addresses, the project's path and servers' error messages out of text."""

    def __init__(self, project: OpenProject) -> None:
        self._keys = project.caller.keys
        self._private = {str(project.folder.resolve()): "[project]"} if len(project.folder.resolve().parts) > 2 else {}
        if name := project.settings.human_ratings:
            self._private = {name: PureWindowsPath(name).name, **self._private}
        for model in filter(None, (*project.raters, project.proposer, project.settings.embeddings)):
            with suppress(CalibratorError):
                self._keys.key_for(model)  # which marks it as secret, whatever its variable is called
            if model.api_base:
                self._private[model.api_base] = "[address]"
        self._errors: dict[str, list[str]] = {}
        for error in project.store.replies.errors():
            self._errors.setdefault(cause_of(error), []).append(error.rstrip("."))

    def __call__(self, text: str) -> str:
        return self._keys.scrub(self.without_places(text))

    def without_places(self, text: str) -> str:
        for cause, errors in self._errors.items():
            for error in errors if f"{cause}: " in text else ():
                text = text.replace(error, cause)
        for private, stand_in in self._private.items():
            text = text.replace(private, stand_in)
        return text
