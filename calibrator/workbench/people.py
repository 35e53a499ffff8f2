"""People's own ratings and comparisons."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.errors import CalibratorError
from calibrator.export.ratings import as_csv
from calibrator.files.text import write_atomically
from calibrator.model import digest
from calibrator.stats.summary import Summary, summarise
from calibrator.store.people import People, check_people, save_rating
from calibrator.workbench.base import Base, person

if TYPE_CHECKING:
    from calibrator.files.comparisons import Winner


class ByPeople(Base):
    def rate(self, sample_id: str, dimension: str, score: int | None, rater: str | None = None) -> None:
        """Records a person's own rating. A score of None withdraws it."""
        sample = next((sample for sample in self.study.samples if sample.id == sample_id), None)
        if sample is None:
            raise CalibratorError(f"The project has no sample {sample_id!r}. Ids are text, as in the samples file.")
        with self._writing():
            save_rating(
                self.database, sample, rater or person(), self._history.version().rubric.dimension(dimension), score
            )

    def prefer(self, a: str, b: str, winner: "Winner | None", rater: str | None = None) -> None:
        """Records a person's own choice between two samples. A winner of None withdraws it."""
        from calibrator.pairwise.people import save_choice

        with self._writing():
            save_choice(self.study, a, b, winner, rater or person())

    def import_ratings(self, path: Path) -> None:
        """Copies a file of people's ratings into the project, as its `human_ratings`."""
        with self._writing():
            rubric = self._history.version().rubric
            check_people(People(self.study.ratings_in(path), Path(path.name)), rubric, self.study.samples)
            name = f"people-{digest(path.read_bytes().hex())[:6]}{path.suffix.lower()}"
            with write_atomically(self.folder / name) as temporary:
                shutil.copyfile(path, temporary)
            self.change_settings(human_ratings=name)

    def people_summary(self) -> bytes:
        """As CSV: for each rated sample and dimension, the raters' count, mean, median, deviation and range."""
        rows = []
        for dimension in self._history.version().rubric.dimensions:
            _, scores = self.study.people.scores(dimension, self.study.samples)
            if scores is not None:
                figures = zip(self.study.samples, *(column.tolist() for column in summarise(scores)), strict=True)
                rows += [(sample.id, dimension.name, *row) for sample, *row in figures if row[0]]
        return as_csv(("sample_id", "dimension", *Summary._fields), rows)
