"""What a report may show, read from the store alone."""

from contextlib import suppress
from functools import cached_property
from pathlib import PureWindowsPath

from calibrator.errors import CalibratorError
from calibrator.judges.keys import Keys
from calibrator.judges.panel import Job
from calibrator.loop.study import Study
from calibrator.ratings import Ratings, cause_of
from calibrator.records import Round


class Facts:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.versions = study.history.versions()
        self.version = self.versions[-1]
        self.rubric = self.version.rubric
        self.run = study.current_run()
        self.sealed = self.run.sealed if self.run and not self.run.unanswered else None
        """None unless the run is finished and still speaks for the project."""
        own = study.history.rounds(self.run.id) if self.run else []
        latest = own[-1].measurement if own and own[-1].version == self.version.number else None
        self.measurement = self.sealed.after if self.sealed else latest
        self.split = "sealed" if self.sealed else "check"
        self.samples = study.samples if self.sealed else study.unsealed()
        self.texts = {sample.id: sample.text for sample in self.samples}

    @property
    def rounds(self) -> list[Round]:
        """Runs on other judges or samples are not comparable."""
        history = self.study.history
        runs = [run for run in history.runs() if run.evidence_hash == self.study.evidence_hash]
        return [measured for run in runs for measured in history.rounds(run.id)]

    @cached_property
    def ratings(self) -> Ratings:
        return self.study.panel.recall(Job(self.rubric, self.rubric.names, self.samples))

    @cached_property
    def measured(self) -> Ratings:
        """The ratings behind `measurement`."""
        if self.sealed:
            samples = self.study.split("sealed", self.versions[self.sealed.first_version - 1].rubric, self.rubric)
        else:
            samples = self.study.split("check", self.rubric)
        rows = {sample.id: row for row, sample in enumerate(self.samples)}
        return self.ratings.only([rows[sample.id] for sample in samples])


class Redactor:
    """Takes keys, the models' addresses, the project's path and servers' error messages out of text."""

    def __init__(self, study: Study) -> None:
        self._keys = Keys(study.folder)
        self._private = {str(study.folder.resolve()): "[project]"} if len(study.folder.resolve().parts) > 2 else {}
        if name := study.settings.human_ratings:
            self._private = {name: PureWindowsPath(name).name, **self._private}
        for model in filter(None, (*study.panel.judges, study.proposer, study.settings.embeddings)):
            with suppress(CalibratorError):
                self._keys.key_for(model)  # which marks it as secret, whatever its variable is called
            if model.api_base:
                self._private[model.api_base] = "[address]"
        self._errors: dict[str, list[str]] = {}
        query = "SELECT DISTINCT error FROM replies WHERE error IS NOT NULL ORDER BY length(error) DESC"
        for (error,) in study.database.query(query):
            self._errors.setdefault(cause_of(error), []).append(error.rstrip("."))

    def __call__(self, text: str) -> str:
        for cause, errors in self._errors.items():
            for error in errors if f"{cause}: " in text else ():
                text = text.replace(error, cause)
        for private, stand_in in self._private.items():
            text = text.replace(private, stand_in)
        return self._keys.scrub(text)
