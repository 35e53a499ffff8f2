"""Keeps the numbers of a file's ratings as they pass, and turns them into its results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from calibrator.agreement.results import Given, Grouping, Rated, results_of
from calibrator.agreement.units import linked_units
from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import HumanRating, Ratings, standard_name
from calibrator.core.results import FEWEST_LABELS, Results
from calibrator.core.rubric import Dimension
from calibrator.core.sample import label_rank, text_key
from calibrator.core.scale import Scale
from calibrator.core.totals import total_up
from calibrator.core.words import column_key, plural
from calibrator.files.samples import iter_samples
from calibrator.project.labels import as_given, result_labels, unused_ratings
from calibrator.project.scoring import Scoring
from calibrator.project.total_results import rated_totals
from calibrator.stats.arrays import Floats, Ints


class Tally:
    def __init__(self, scoring: Scoring) -> None:
        self._scoring, self._project, self.version = scoring, scoring.project, scoring.version
        self._parts: dict[str, list[Given]] = defaultdict(list)
        self._rows: dict[str, int] = {}
        self._texts: list[str] = []
        self._groups: list[str] = []
        self._totals: list[Floats] = []
        self.unscored = 0
        """Samples that lack a rating which no judge has yet been asked for."""
        self.is_computed = True
        self.failed = 0

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def sample_ids(self) -> Iterable[str]:
        return self._rows.keys()

    def counting(self, parts: Iterable[Ratings]) -> Iterator[Ratings]:
        for ratings in parts:
            for sample in ratings.samples:
                self._rows[sample.id] = len(self._rows)
                self._texts.append(text_key(sample.text))
                self._groups.append(sample.group or "")
            for name in ratings.outcomes:
                self._parts[name].append(Given(ratings.scores(name), ratings.applies(name)))
            rubric = self.version.rubric
            self.is_computed &= all(spec.name in ratings.outcomes for spec in rubric.computed)
            if rubric.total and self.is_computed:
                self._totals.append(total_up(rubric, ratings).panel)
            self.unscored += ratings.asked_in_full(rubric.names).count(False)
            self.failed += sum(len(ratings.errors(name)) for name in rubric.names)
            yield ratings

    def grouping(self, column: str | None) -> Grouping | None:
        """Needs no rating, so a wrong column can be refused before anything is paid for."""
        if column is None:
            return None
        source = self._scoring.source.model_copy(update={"attributes": (column,)})
        return Grouping.of(column, (sample.attributes[column] for sample in iter_samples(source, self._project.folder)))

    def results(self, by: Grouping | None = None) -> Results:
        is_group = by and column_key(by.column) == column_key(self._scoring.source.group or "")
        units = linked_units(self._texts) if is_group else linked_units(self._texts, self._groups)
        rubric, reference = self.version.rubric, self._project.reference_model
        parts = [self._judged(dimension, units) for dimension in rubric.dimensions]
        parts += [self._computed(spec.name, units) for spec in rubric.computed if spec.name in self._parts]
        totals = rated_totals(rubric, np.concatenate(self._totals), parts) if self._totals else ()
        results = results_of((replace(own, groups=by.codes if by else None) for own in (*parts, *totals)), by)
        return replace(results, reference=reference) if reference else results

    def labels(self, dimension: Dimension) -> list[HumanRating]:
        """The ratings of this file's samples that may correct its result."""
        return [rating for rating, text in self._usable(dimension)[0] if self._holds(rating.sample_id, text)]

    def _usable(self, dimension: Dimension) -> tuple[list[tuple[HumanRating, str]], list[str]]:
        """Labels of any file's samples, each with the key of the text that was read, and why others are left out."""
        project, notes = self._project, []
        try:
            unused, used = unused_ratings(project, self.version, dimension)
        except CalibratorError as error:
            # The judges' ratings are paid for, and their own figure does not depend on this.
            unused, used = [], 0
            notes.append(f"People's ratings are left out. {error}")
        usable = [(rating, self._project_texts[rating.sample_id]) for rating in unused]
        usable += result_labels(project, dimension)
        if project.settings.human_ratings and not notes:
            notes += filter(None, [project.people.outdated_note])
        if used:
            notes.append(
                f"The ratings of {plural(used, 'sample')} may have shaped this version or its alignment, so they do "
                f"not correct it.{'' if usable else ' None is left.'}"
            )
        return usable, notes

    def _holds(self, sample_id: str, text: str) -> bool:
        return sample_id in self._rows and self._texts[self._rows[sample_id]] == text

    @cached_property
    def _project_texts(self) -> dict[str, str]:
        return {sample.id: text_key(sample.text) for sample in self._project.samples}

    def _were_drawn_here(self, labels: list[HumanRating]) -> bool:
        """If so, they are the head of this file's random order, with no gap."""
        rated, seed = {label.sample_id for label in labels}, self._project.settings.seed
        last = max(label_rank(id_, seed) for id_ in rated)
        return all(id_ in rated or label_rank(id_, seed) > last for id_ in self._rows)

    def _texts_are_among(self, texts: dict[str, str]) -> bool:
        return all(texts.get(id_) == self._texts[row] for id_, row in self._rows.items())

    def _given(self, name: str) -> Given:
        return Given(*map(np.vstack, zip(*self._parts[name], strict=True)))

    def _computed(self, name: str, units: Ints) -> Rated:
        given = self._given(name)
        scores = given.scores[~np.isnan(given.scores)]
        scale = Scale.between(scores.min(initial=0), scores.max(initial=1), whole=False)
        return Rated(name, scale, given, Given.by_no_one(len(units)), units)

    def _judged(self, dimension: Dimension, units: Ints) -> Rated:
        usable, notes = self._usable(dimension)
        labels = [rating for rating, text in usable if self._holds(rating.sample_id, text)]
        people, elsewhere = as_given(labels, self._rows, dimension), None
        if usable and not self._scoring.is_of_own_samples:
            texts = self._project_texts
            of_project = [rating for rating, text in usable if texts.get(rating.sample_id) == text]
            if people.answered.sum() < FEWEST_LABELS:
                elsewhere = self._of_the_project(dimension, of_project)
            elif not (self._were_drawn_here(labels) or self._texts_are_among(texts)):
                notes.append(
                    "Labels come from another file's samples, which this one repeats. The correction holds only if "
                    "those are a random part of this one."
                )
        judges = self._given(dimension.name)
        standard = standard_name(self._project.reference_model)
        return Rated(dimension.name, Scale.of(dimension), judges, people, units, None, elsewhere, notes, standard)

    def _of_the_project(self, dimension: Dimension, labels: list[HumanRating]) -> Rated | None:
        """Its labelled samples that the judges have scored under this version."""
        project, rated = self._project, {rating.sample_id for rating in labels}
        samples = [sample for sample in project.samples if sample.id in rated]
        if len(samples) < FEWEST_LABELS:
            return None
        ratings = self._scoring.recall(samples)
        judges = Given(ratings.scores(dimension.name), ratings.applies(dimension.name))
        people = as_given(labels, {sample.id: row for row, sample in enumerate(samples)}, dimension)
        units = np.unique(project.splits.units(samples), return_inverse=True)[1]
        kept = judges.answered
        if kept.sum() < FEWEST_LABELS:
            return None
        return Rated(dimension.name, Scale.of(dimension), judges.only(kept), people.only(kept), units[kept])
