"""People's own ratings and comparisons."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.core.errors import CalibratorError
from calibrator.core.imports import FINGERPRINT, Merge, RatingsImport, fingerprint
from calibrator.core.layout import Layout
from calibrator.core.measurement import PeopleReport
from calibrator.core.ratings import PANEL, PEOPLE, HumanRating
from calibrator.core.records import AUTO, Version
from calibrator.core.rubric import Dimension
from calibrator.core.sample import Sample
from calibrator.core.words import column_key
from calibrator.export.ratings import COLUMNS, AsFile, as_csv, save_table
from calibrator.files.comparisons import Comparison
from calibrator.files.winners import OUTCOMES, Winner
from calibrator.project.people import rating_rank, scale_of
from calibrator.project.people_file import read_people_file
from calibrator.stats.summary import Summary, summarise
from calibrator.workbench.base import Base, person

if TYPE_CHECKING:
    from calibrator.files.ratings import RatingsFile

LONGEST_NAME = 100
PEOPLE_COLUMNS = (*COLUMNS[:5], "version", FINGERPRINT)


class ByPeople(Base):
    def _refuse_if_replaced(self) -> None:
        if reference := self.settings.reference:
            raise CalibratorError(
                f"{reference.name} is the reference in place of people, so no person's rating would count. "
                "To use people's ratings, take the reference out of the settings."
            )

    def raters(self) -> list[str]:
        """Everyone who has rated or has been chosen to, with the one who was chosen last at the head."""
        rated = () if self.settings.reference else self._project.people.raters
        others = self._store.people.other_raters()
        return list(dict.fromkeys([*(self._store.people.chosen_raters() or [person()]), *rated, *others]))

    def choose_rater(self, name: str) -> str:
        """Puts a name at the head of `raters`, and returns it. One that is there already keeps its spelling."""
        name, known = " ".join(name.split()), self.raters()
        if name not in known:
            name = next((own for own in known if column_key(own) == column_key(name)), name)
        if not 0 < len(name) <= LONGEST_NAME:
            raise CalibratorError(f"Give a name, of at most {LONGEST_NAME} characters.")
        if name not in known and column_key(name) in map(column_key, (*self.judge_names, PEOPLE, PANEL, AUTO)):
            raise CalibratorError(f"{name!r} is a judge's name, or has another use in results. Choose another.")
        self._store.people.choose_rater(name)
        return name

    def ratings_stamp(self) -> int:
        """Changes with every rating and import, and when one is taken back."""
        return self._store.people.last_step()

    def rate(self, sample_id: str, dimension: str, score: int | str | None, rater: str | None = None) -> int:
        """Records a person's own rating. A score of None withdraws it. Returns the step, for `undo_rating`."""
        self._refuse_if_replaced()
        with self._writing():
            rated, rater = self._history.version().rubric.dimension(dimension), rater or person()
            if score is None:
                self._refuse_if_in_file(sample_id, rated, rater)
            score = None if score is None else rated.checked_answer(score)
            return self._store.people.add_rating(self._sample(sample_id), rater, rated.name, scale_of(rated), score)

    def _refuse_if_in_file(self, sample_id: str, dimension: Dimension, rater: str) -> None:
        for rating in self._project.people.of(dimension):
            if rating.row and rating[:2] == (sample_id, rater):
                raise CalibratorError(
                    f"{self.settings.human_ratings}, row {rating.row}, holds a rating of this sample by {rater}, and "
                    "that file is never changed. Give another answer, or first delete the rating there."
                )

    def undo_rating(self, step: int) -> None:
        """What the person had said before counts again."""
        with self._writing():
            self._store.people.undo_rating(step)

    def prefer(self, a: str, b: str, winner: Winner | None, rater: str | None = None) -> None:
        """Records a person's own choice between two samples. A winner of None withdraws it."""
        if a == b or winner not in (None, *OUTCOMES):
            raise CalibratorError("A choice takes two different samples, and a winner that is a, b or tie.")
        if (rater := rater or person()) in self.judge_names:
            raise CalibratorError(f"{rater!r} is the name of a judge. Compare under another name.")
        with self._writing():
            self._store.people.add_choice(self._sample(a), self._sample(b), rater, winner)

    def choices(self) -> list[Comparison]:
        return self._store.people.choices(self._project.samples)

    def people_ratings(self, dimension: Dimension | None = None) -> Sequence[HumanRating]:
        """Those that count: one for each rater, sample and dimension. By default, on the current version's."""
        people = self._project.people
        return (
            people.latest(dimension)
            if dimension
            else people.counting(self._history.version().rubric, self._project.samples)
        )

    def rating_order(self) -> list[Sample]:
        """One random order for everyone, so that people overlap. The subset comes first, since rating a sample
        outside it adds to the cost of a run."""
        subset, seed = {sample.id for sample in self._project.splits.subset}, self.settings.seed
        return sorted(self._project.samples, key=lambda s: (s.id not in subset, rating_rank(s, seed)))

    def against_people(self, name: str, version: Version) -> PeopleReport | None:
        """On every rated sample that is neither sealed at present nor an anchor; aligned if the version is."""
        from calibrator.agreement.accuracy import against_people

        dimension, ratings = version.rubric.dimension(name), self._project.evidence.stored_ratings(version, [name])
        anchors = {anchor.sample for anchor in dimension.anchors}
        fair = ratings.only([row for row, sample in enumerate(ratings.samples) if sample.id not in anchors])
        aligned = self._project.held_out(version.rubric, version).get(name)
        return against_people(self._project.observe(fair, dimension, aligned), self.settings.seed)

    def latest_against_people(self, name: str) -> tuple[Version, PeopleReport | None]:
        """Under the version that was last measured if it has the dimension on today's scale, else the current one."""
        current, measured = self._history.version(), self._history.version(self._history.last_measured_version())
        dimension = current.rubric.dimension(name)
        is_alike = any((own.name, scale_of(own)) == (name, scale_of(dimension)) for own in measured.rubric.dimensions)
        version = measured if is_alike else current
        return version, self.against_people(name, version)

    def aligned(self, version: Version) -> list[str]:
        """The dimensions whose alignment is in force."""
        return list(self._project.alignment(version.rubric, version))

    def read_ratings(self, path: Path, layout: Layout) -> "RatingsFile":
        """How a file of people's ratings reads with this project's rubric. Nothing is kept."""
        return read_people_file(path, self._history.lineage(), layout)

    def outdated_ratings(self) -> str:
        """A sentence on those in `human_ratings` whose samples have changed, if there are any."""
        return self._project.people.outdated_note

    def people_read(self) -> list[str]:
        """What is read from the project's `human_ratings`, if it has any."""
        from calibrator.files.ratings import read_ratings_file

        if not (name := self.settings.human_ratings):
            return []
        rubric, _ = self._project.people_file(name)
        return read_ratings_file(self.folder / name, rubric, self.settings.human_ratings_layout).read

    def preview_import(self, path: Path, layout: Layout | None = None, rater: str | None = None) -> Merge:
        """What importing a file of people's ratings would do. `rater` names the person, if it has only one."""
        from calibrator.project.merging import merge_of

        self._refuse_if_replaced()
        self._catch_up_or_warn()
        return merge_of(self._project, path, layout or Layout(), rater)

    def import_ratings(self, path: Path, layout: Layout | None = None, rater: str | None = None) -> Merge:
        """Stores the ratings that are new or changed. The file is not needed afterwards."""
        with self._writing():
            merge = self.preview_import(path, layout, rater)
            if merge.taken:
                self._store.people.add_import(path.name, merge, self._project.samples, self._history.latest_number())
            return merge

    def imports(self) -> list[RatingsImport]:
        return self._store.people.imports()

    def remove_import(self, number: int) -> RatingsImport:
        """Its new ratings go, and those that it changed are as they were. Corrections made since then stay."""
        with self._writing():
            imports = {own.number: own for own in self.imports()}
            if number not in imports:
                there = f"Name one of: {', '.join(map(str, imports))}." if imports else "It has none."
                raise CalibratorError(f"The project has no import numbered {number}. {there}")
            self._store.people.remove_import(number)
            return imports[number]

    def people_rows(self) -> list[tuple[str, str, str, float | str, str, int, str]]:
        """Under PEOPLE_COLUMNS. The last two keep them from being read back on another scale or for another text."""
        version, prints = self._history.latest_number(), {own.id: fingerprint(own) for own in self._project.samples}
        return [(*rating[:4], rating.reason, version, prints[rating.sample_id]) for rating in self.people_ratings()]

    def people_table(self, as_file: AsFile = as_csv) -> bytes:
        return as_file(PEOPLE_COLUMNS, self.people_rows())

    def save_people_ratings(self, out: Path) -> None:
        self._protect_inputs(out)
        save_table(out, PEOPLE_COLUMNS, self.people_rows())

    def people_summary(self, as_file: AsFile = as_csv) -> bytes:
        """For each sample and dimension with scores, the raters' count, mean, median, deviation and range."""
        rows = []
        for dimension in self._history.version().rubric.dimensions:
            _, scores = self._project.people.scores(dimension, self._project.samples)
            if scores is not None and not dimension.categories:
                figures = zip(self._project.samples, *(column.tolist() for column in summarise(scores)), strict=True)
                rows += [(sample.id, dimension.name, *row) for sample, *row in figures if row[0]]
        return as_file(("sample_id", "dimension", *Summary._fields), rows)
