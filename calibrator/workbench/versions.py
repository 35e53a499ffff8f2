"""The rubric's versions, and their ways out."""

from collections.abc import Mapping
from pathlib import Path

from calibrator.core.diff import Change, rubric_changes, version_changes
from calibrator.core.errors import CalibratorError
from calibrator.core.records import Trial, Version
from calibrator.core.rubric import Rubric
from calibrator.export.provenance import Source
from calibrator.export.rubrics import FORMATS, Exported, choose_format, render, zipped
from calibrator.files.anchor_images import anchor_files, write_files
from calibrator.files.text import write_atomically
from calibrator.workbench.base import Base, person
from calibrator.workbench.drafts import RubricDraft, carried_over


class Versions(Base):
    def history(self) -> list[Version]:
        self._catch_up_or_warn()
        return self._history.versions()

    def diff(self, old: int = 1, new: int | None = None) -> list[Change]:
        return version_changes(self.version(old), self._history.version(new))

    def keep(
        self, rubric: Rubric, evidence: Mapping[str, Trial] | None = None, edit: str = "", by: str = ""
    ) -> Version:
        """Makes the user's own edit the current version."""
        with self._writing(rubric):
            current = self._history.version()
            refitted = any(t.alignment not in (None, current.alignment.get(n)) for n, t in (evidence or {}).items())
            if rubric == current.rubric and not refitted:
                return current
            changed = dict.fromkeys(c.dimension or c.place for c in rubric_changes(current.rubric, rubric))
            return self._history.add_version(
                rubric,
                origin="person",
                edit=edit or f"Own edit to {', '.join(changed) or 'the rubric'}",
                approver=by or person(),
                evidence=evidence or {},
                overruled=any(not trial.is_worth_keeping for trial in (evidence or {}).values()),
            )

    def draft(self) -> RubricDraft:
        """The person's unfinished edit."""
        return carried_over(self._store.note("draft"), self.history())

    def save_draft(self, draft: RubricDraft | None) -> None:
        """None discards it."""
        self._store.require_writable()
        self._store.set_note("draft", draft.model_dump_json() if draft else "")

    def revert(self, number: int) -> Version:
        """Adds a version equal to an earlier one. Nothing is deleted."""
        with self._writing():
            earlier, current = self._history.version(number), self._history.version()
            if (earlier.rubric, earlier.alignment) == (current.rubric, current.alignment):
                return current
            details = {"origin": "revert", "edit": f"Back to version {number}", "approver": person()}
            return self._history.add_version(earlier.rubric, alignment=earlier.alignment, **details)

    def exported(self, version: int | None = None, format: str = "yaml") -> Exported:
        """A version as a file's name and bytes, with notes on what the format cannot hold. With images, a zip."""
        source = self._source(version)
        exported = render(source, choose_format(format, None))
        return zipped(exported, source.images.values()) if source.images else exported

    def _source(self, number: int | None) -> Source:
        version = self.version(number)
        images = anchor_files(version.rubric, self._store.images.read)
        return Source(version, self.settings, self._history.finished_run(version), images)

    def export(self, version: int | None = None, format: str | None = None, out: Path | None = None) -> str | bytes:
        """Text, or bytes for a workbook. The format is by default the one that `out` ends in, else YAML."""
        format = choose_format(format, out)
        exported = render(source := self._source(version), format)
        if out:
            self._protect_inputs(out)
            write_files(source.images.values(), out.parent)
            with write_atomically(out) as temporary:
                temporary.write_bytes(exported.data)
        for note in exported.notes:
            self.listener.warning(note)
        return exported.data.decode("utf-8-sig") if FORMATS[format].is_text else exported.data

    def report(self, out: str | Path | None = None) -> str:
        """The project as one offline HTML page, with no call made."""
        from calibrator.present.report.facts import Facts
        from calibrator.present.report.page import render

        self._catch_up_or_warn()
        page = render(Facts(self._project))
        if out:
            self._protect_inputs(Path(out))
            if Path(out).suffix.lower() not in (".html", ".htm"):
                raise CalibratorError(f"{out}: the report is HTML, so end its name in .html. A browser can print it.")
            with write_atomically(Path(out)) as temporary:
                temporary.write_text(page, encoding="utf-8")
        return page
