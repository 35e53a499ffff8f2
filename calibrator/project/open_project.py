"""An open project: its inputs, with the splits, the judges and the evidence that rest on them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from calibrator.agreement.alignment import Aim, cross_fitted, mapped_by
from calibrator.agreement.scores import DimensionScores
from calibrator.core.errors import CalibratorError
from calibrator.core.listener import Listener
from calibrator.core.ratings import COMPUTED, Ratings, Scores
from calibrator.core.records import Alignment, Version
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample
from calibrator.core.scale import Scale
from calibrator.core.settings import SETTINGS_FILE, Settings
from calibrator.core.spending import Spend
from calibrator.core.strict import digest
from calibrator.judging.asking import Asker
from calibrator.judging.panel import Panel
from calibrator.project.aligning import as_aligned, in_force
from calibrator.project.computing import Computer
from calibrator.project.evidence import Evidence
from calibrator.project.inputs import Inputs
from calibrator.project.people import People
from calibrator.project.reference import Reference
from calibrator.project.splits import Splits
from calibrator.providers.backend import Backend
from calibrator.providers.caller import Caller
from calibrator.providers.identity import is_also_a_judge, one_model_twice
from calibrator.providers.keys import Keys
from calibrator.store import Store


class OpenProject(Inputs):
    def __init__(
        self, folder: Path, settings: Settings, store: Store, listener: Listener, backends: Mapping[str, Backend]
    ) -> None:
        super().__init__(folder, settings, store)
        self.listener = listener
        self.history = store.history
        keys = Keys(folder)
        self.caller = Caller(settings, store, keys, listener, backends)
        self.asker = Asker(self.caller)
        self.raters = [
            keys.resolve(j).model_copy(update={"replicates": j.replicates or settings.replicates})
            for j in settings.raters
        ]
        self.panel = Panel(self.raters[: len(settings.judges)], settings.calls == "joint", self.asker)
        self.reference = Reference(self, self.panel.of(self.raters[-1:]), listener) if settings.reference else None
        self.proposer = settings.writer and keys.resolve(settings.writer)
        self.splits = Splits(self)
        self.computer = Computer(self, self.splits, self.caller, listener)
        self.evidence = Evidence(self, self.splits, self.panel, self.proposer)

    @property
    def people(self) -> People:
        """Every figure against people takes its ratings from here, so a reference stands in for them in all."""
        return self.reference.as_people() if self.reference else super().people

    @property
    def reference_model(self) -> str | None:
        return self.settings.reference.public_model if self.settings.reference else None

    def owed_to_reference(self) -> list[Spend]:
        return self.reference.estimate() if self.reference else []

    def check_judges_differ(self) -> None:
        doubled = self.reference and is_also_a_judge(self.reference.judge, self.panel.judges)
        if error := doubled or one_model_twice(self.raters, self.caller.replies):
            raise CalibratorError(f"{self.folder / SETTINGS_FILE}: {error}")

    def as_judged(self, ratings: Ratings, dimension: Dimension, repeated: Scores | None = None) -> DimensionScores:
        """Row for row as in `ratings`."""
        names, people = self.people.answers(dimension, ratings.samples)
        return DimensionScores(
            scores=ratings.scores(dimension.name),
            raters=self.panel.names,
            samples=ratings.samples,
            units=np.array(self.splits.units(ratings.samples), dtype=np.int64),
            scale=Scale.of(dimension),
            errors=ratings.errors(dimension.name),
            people=None if people is None else np.where(np.isinf(people), np.nan, people),
            people_inapplicable=None if people is None else np.isinf(people),
            people_names=names,
            reference_model=self.reference_model,
            repeated=repeated,
            inapplicable=ratings.applies(dimension.name) == 0 if dimension.not_applicable else None,
            computed={spec.name: self.computer.stored(spec) for spec in self.history.version().rubric.computed},
        )

    def observe(
        self,
        ratings: Ratings,
        dimension: Dimension,
        aligned: Alignment | Aim | None = None,
        among: Sequence[Sample] | None = None,
        repeated: Scores | None = None,
    ) -> DimensionScores:
        """As the loop's target sees them, or those `among` them. Given an aim, they are aligned by cross-fitting."""
        observed = self.as_judged(ratings, dimension, repeated)
        if aligned:
            observed = cross_fitted(observed, aligned) if isinstance(aligned, str) else mapped_by(observed, aligned)
        if among is not None:
            rows = {sample.id: row for row, sample in enumerate(observed.samples)}
            observed = observed.only([rows[sample.id] for sample in among])
        return observed.aim_at_people() if self.settings.target == "humans" else observed

    def alignment(self, rubric: Rubric, version: Version | None = None) -> dict[str, Alignment]:
        """Those of a version, by default the current one, that hold for `rubric` and today's judges."""
        return in_force(self.panel, version or self.history.version(), rubric) if self.settings.edits.align else {}

    def data_for(self, aim: Aim) -> str:
        return digest([self.splits.subset_hash, aim, self.people.content_hash if aim == "people" else ""])

    def held_out(self, rubric: Rubric, version: Version | None = None) -> dict[str, Alignment | Aim]:
        """How to measure each alignment on work and check samples. Cross-fitting stands in for it only while the
        data are those that it was fitted on, since on others that would measure another map."""
        alignments = self.alignment(rubric, version).items()
        return {name: own.aim if own.data == self.data_for(own.aim) else own for name, own in alignments}

    def stored_scores(self, version: Version) -> Ratings:
        """Every dimension, the computed ones too, and aligned where the version is."""
        ratings = self.evidence.stored_ratings(version, version.rubric.names)
        ratings = as_aligned(ratings, version.rubric, self.alignment(version.rubric, version))
        return ratings.adding({spec.name: self.computer.stored(spec) for spec in version.rubric.computed}, COMPUTED)
