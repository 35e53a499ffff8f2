"""After calibrating: which judge to ship, and what a paper needs. Nothing here makes a call."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from calibrator.core.choice import JudgeChoice
from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.results import Scored
from calibrator.export.figures import Reproduction
from calibrator.files.text import write_atomically, write_file
from calibrator.store import storage_errors
from calibrator.workbench.rating import RatingSamples

if TYPE_CHECKING:
    from calibrator.present.report.facts import Facts
    from calibrator.present.tables import Table


class Publishing(RatingSamples):
    def choose_judge(self, version: int | None = None) -> JudgeChoice:
        """Each judge's agreement beside its cost, and the cheapest that is not clearly worse than the best."""
        from calibrator.present.choice import worded
        from calibrator.project.shipping import choose_judge

        self._need_judges()
        chosen = self.version(version)
        self._project.check_judges_differ()
        return worded(choose_judge(self._project, chosen))

    def labels_stamp(self) -> int:
        """Changes whenever a label for the results does."""
        return hash(tuple(self._store.labels.all()))

    def _facts(self, scored: Scored | None) -> "Facts":
        from calibrator.present.report.facts import Facts

        self._need_judges()
        self._catch_up_or_warn()
        return Facts(self._project, scored)

    def report(self, out: str | Path | None = None, version: int | None = None, scored: Scored | None = None) -> str:
        """The project as one offline HTML page. `scored` says which results and totals it gives."""
        from calibrator.present.report.document import save_report
        from calibrator.present.report.facts import Facts
        from calibrator.present.report.page import render

        self._catch_up_or_warn()
        facts = Facts(self._project, scored, version)
        is_ranked = not facts.scored.samples and (
            self._store.people.choices(self.samples) or self.pairwise(version).is_begun()
        )
        page = render(facts, self.comparison_report(version) if is_ranked else None)
        if out:
            self._protect_inputs(Path(out))
            save_report(page, Path(out))
        return page

    def methods(self, scored: Scored | None = None) -> str:
        return self._methods(self._facts(scored))

    def _methods(self, facts: "Facts") -> str:
        from calibrator.present.report.facts import Redactor
        from calibrator.present.report.methods import methods

        return Redactor(self._project)(methods(facts))

    def tables(self, scored: Scored | None = None) -> list["Table"]:
        from calibrator.present.report.tables import paper_tables

        return paper_tables(self._facts(scored))

    def paper(self, scored: Scored, choice: JudgeChoice | None = None) -> tuple[list["Table"], str]:
        """`tables` and `methods`, with nothing worked out twice. `choice` is `choose_judge`'s answer, if at hand."""
        from calibrator.present.report.tables import paper_tables

        facts = self._facts(scored)
        if choice:
            facts.choice = choice
        return paper_tables(facts), self._methods(facts)

    def save_tables(self, tables: Sequence["Table"], out: Path) -> list[Path]:
        """In the format that `out` ends in. Returns the files, since CSV takes one for each table."""
        from calibrator.export.tables import table_files

        self._need_replies()
        files = table_files(tables, out)
        for path in files:
            self._protect_inputs(path)
        for path, data in files.items():
            write_file(path, data)
        return list(files)

    def _need_replies(self) -> None:
        if not self._store.replies.last_id():
            raise CalibratorError("The judges have not scored anything yet, so there are no figures.", Remedy.CALIBRATE)

    def replicate(self, out: Path, scored: Scored | None = None) -> Reproduction:
        """Writes a replication folder, or a zip file of one. Nothing is written unless it reproduces the figures."""
        from calibrator.export.replication import write_replica

        self._need_judges()
        self._need_replies()
        is_zip = out.suffix.lower() == ".zip"
        if not is_zip and out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise CalibratorError(f"{out} exists already, and is never overwritten. Choose another name, or remove it.")
        with self._store.lock.held_for_reading(), storage_errors(out), TemporaryDirectory() as scratch:
            self._catch_up_or_warn()
            self._project.check_judges_differ()
            (folder := Path(scratch, "replication")).mkdir()
            reproduction = write_replica(self._project, scored or Scored(), folder)
            if is_zip:
                with write_atomically(out) as temporary:
                    shutil.move(shutil.make_archive(str(folder), "zip", scratch, folder.name), temporary)
            else:
                shutil.copytree(folder, out, dirs_exist_ok=True)
        if reproduction.caveat:
            self.listener.warning(reproduction.caveat)
        return reproduction

    def reproduce(self) -> Reproduction:
        """For a replication folder: works out its figures again, and compares them with the published ones."""
        from calibrator.export.replication import reproduce

        self._catch_up_or_warn()
        return reproduce(self._project)
