"""The results of a file of samples, and the labels that correct them."""

import shutil
from collections import deque
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from calibrator.core.errors import CalibratorError
from calibrator.core.results import Results
from calibrator.core.sample import Sample, label_rank, text_key
from calibrator.core.strict import digest
from calibrator.core.words import column_key
from calibrator.export.ratings import AsFile
from calibrator.files.sample_preview import Preview, preview
from calibrator.files.samples import load_samples, source_table
from calibrator.files.text import write_atomically
from calibrator.project.people import scale_of
from calibrator.store.labels import Label
from calibrator.workbench.base import person
from calibrator.workbench.rating import RatingSamples

if TYPE_CHECKING:
    from calibrator.project.tally import Tally as Tally

ScoresTable = Literal["ratings", "wide", "totals"]


class Summarizing(RatingSamples):
    """Wherever `samples` is a file, None stands for the project's own."""

    def summarize(
        self, version: int | None = None, samples: Path | None = None, judge: str | None = None, by: str | None = None
    ) -> Results:
        """Has the judges score whatever the store lacks."""
        from calibrator.project.tally import Tally

        with self._paying():
            tally = Tally(scoring := self._scoring(version, samples, judge))
            grouping = tally.grouping(by)
            deque(tally.counting(scoring.parts()), maxlen=0)
            return tally.results(grouping)

    def versions_with_results(self, samples: Path | None = None, judge: str | None = None) -> list[int]:
        """Those under which every sample is scored, as far as a few of them show."""
        from calibrator.project.scored_versions import scored_versions, spread_over

        scoring = self._scoring(None, samples, judge)
        probes = spread_over(load_samples(scoring.source, self.folder) if samples else self.samples)
        return scored_versions(self._history.versions(), scoring.panel, probes, all)

    def stored_tally(
        self, version: int | None = None, samples: Path | None = None, judge: str | None = None
    ) -> "Tally":
        """With no call made. Its results mean little until none is `unscored`."""
        from calibrator.project.tally import Tally

        tally = Tally(scoring := self._scoring(version, samples, judge))
        deque(tally.counting(scoring.stored_parts()), maxlen=0)
        return tally

    def stored_table(
        self,
        table: ScoresTable,
        as_file: AsFile,
        version: int | None = None,
        samples: Path | None = None,
        judge: str | None = None,
    ) -> bytes:
        """What is behind `stored_tally`, as `score` would write it."""
        from calibrator.export.scores import ratings_as_file, totals_as_file, wide_as_file

        scoring = self._scoring(version, samples, judge)
        if table == "wide":
            return wide_as_file(scoring.stored_parts(), scoring.version, scoring.panel.names, as_file)
        if table == "ratings":
            return ratings_as_file(chain.from_iterable(scoring.stored_parts()), scoring.version.number, as_file)
        if (totals := scoring.stored_totals()) is None:
            raise CalibratorError(f"Version {scoring.version.number} has no totals of these samples. Score them first.")
        return totals_as_file(totals, scoring.version, as_file)

    def attribute_names(self, samples: Path | None = None) -> list[str]:
        source = self._scoring(None, samples, None).source
        taken = {column_key(name) for name in (*source.text, source.id or "id", "sample_id", "")}
        return [name for name in source_table(source, self.folder).columns if column_key(name) not in taken]

    def preview(self, samples: Path | None = None) -> Preview:
        """What is read from the file, with no call made."""
        return preview(self._project.source_of(samples), self.folder)

    def keep_file(self, path: Path) -> Path:
        """Copies a file of samples into the project, once every row of it has been read."""
        self._store.require_writable()
        self._scoring(None, path, None).count_samples()
        kept = self._store.folder / "files" / digest(path.read_bytes().hex())[:12] / path.name
        kept.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(kept) as temporary:
            shutil.copyfile(path, temporary)
        return kept

    def kept_files(self) -> list[Path]:
        """The latest first."""
        return sorted(self._store.folder.glob("files/*/*"), key=lambda path: -path.stat().st_mtime)

    def labelling_order(self, samples: Path | None = None) -> list[Sample]:
        """Random, and unrelated to the order in which samples are rated for calibrating."""
        listed = load_samples(self._scoring(None, samples, None).source, self.folder)
        return sorted(listed, key=lambda sample: label_rank(sample.id, self.settings.seed))

    def label(
        self,
        sample: Sample,
        dimension: str,
        answer: str | int | None,
        rater: str | None = None,
        version: int | None = None,
    ) -> None:
        """Records a rating for the result alone, of the next sample in `labelling_order`. None withdraws it."""
        self._store.require_writable()
        rated = self._history.version(version).rubric.dimension(dimension)
        name = self._history.lineage().name_of(rated)
        label = Label(sample.id, text_key(sample.text), rater or person(), name, scale_of(rated), "")
        if answer is None:
            return self._store.labels.withdraw(label)
        return self._store.labels.add(label._replace(answer=rated.checked_answer(answer)))
