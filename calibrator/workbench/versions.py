"""The rubric's versions, and their ways out."""

from collections.abc import Mapping
from pathlib import Path

from calibrator.core.diff import Change, summary, version_changes
from calibrator.core.errors import CalibratorError
from calibrator.core.imports import Merge
from calibrator.core.lineage import Origins
from calibrator.core.records import Proposal, Trial, Version
from calibrator.core.rubric import Rubric
from calibrator.core.settings import Settings
from calibrator.export.provenance import Source
from calibrator.export.rubrics import FORMATS, Exported, choose_format, render, zipped
from calibrator.files.anchor_images import anchor_files, write_files
from calibrator.files.text import write_file
from calibrator.workbench.base import Base, person
from calibrator.workbench.drafts import RubricDraft, carried_over

Intended = Rubric | RubricDraft | Proposal | Version | Settings | Merge
"""An edit to keep or approve, a version to go back to, settings to save or ratings to import."""


def _note_of(proposal: int | None) -> str:
    return "draft" if proposal is None else f"draft of proposal {proposal}"


class Versions(Base):
    def history(self) -> list[Version]:
        self._catch_up_or_warn()
        return self._history.versions()

    def diff(self, old: int = 1, new: int | None = None) -> list[Change]:
        return version_changes(self.version(old), self._history.version(new))

    def keep(
        self,
        rubric: Rubric,
        evidence: Mapping[str, Trial] | None = None,
        edit: str = "",
        by: str = "",
        origins: Origins | None = None,
    ) -> Version:
        """Makes the user's own edit the current version. `origins` give renamed dimensions' earlier names."""
        with self._writing(rubric):
            current = self._history.version()
            refitted = any(t.alignment not in (None, current.alignment.get(n)) for n, t in (evidence or {}).items())
            if rubric == current.rubric and not refitted:
                return current
            return self._history.add_version(
                rubric,
                origins=origins,
                origin="person",
                edit=edit or summary(current.rubric, rubric, origins) or "Own edit to the rubric",
                approver=by or person(),
                evidence=evidence or {},
                overruled=any(not trial.is_worth_keeping for trial in (evidence or {}).values()),
            )

    def draft(self, revising: Proposal | None = None) -> RubricDraft:
        """The person's unfinished edit of the rubric, or of a proposal."""
        if revising:
            text = self._store.note(_note_of(revising.id))
            return RubricDraft.model_validate_json(text) if text else RubricDraft.revising(revising)
        return carried_over(self._store.note(_note_of(None)), self.history())

    def save_draft(self, draft: RubricDraft) -> None:
        """Writes what has changed in it since it was read, and so leaves alone what was saved elsewhere meanwhile."""
        self._store.require_writable()
        with self._store.transaction():
            text = self._store.note(note := _note_of(draft.proposal))
            if draft.proposal is None:
                merged = draft.merged_into(carried_over(text, self._history.versions()))
            else:
                merged = draft.merged_into(RubricDraft.model_validate_json(text)) if text else draft
            self._store.set_note(note, merged.model_dump_json())
        draft.mark_as_read()

    def keep_draft(self, draft: RubricDraft, evidence: Mapping[str, Trial] | None = None) -> Version:
        """Makes it the current version, if it is still the whole of the unfinished edit."""
        with self._writing():
            stored = self.draft()
            if stored.differs_from(draft):
                raise CalibratorError(
                    "The rubric or your edit was changed elsewhere, as in another tab. The page now shows it all. "
                    "Read the changes, then keep them."
                )
            if stored.clashes:
                raise CalibratorError("Part of your edit was changed in two places. Choose what should stand first.")
            with self._store.transaction():
                version = self.keep(stored.rubric(), evidence, origins=stored.origins(self._history.version()))
                self._store.set_note(_note_of(None), "")
            return version

    def revert(self, number: int) -> Version:
        """Adds a version equal to an earlier one. Nothing is deleted."""
        with self._writing():
            earlier, current = self._history.version(number), self._history.version()
            held = earlier.model_dump(include={"alignment", "rated_as"})
            if (earlier.rubric, held) == (current.rubric, current.model_dump(include={"alignment", "rated_as"})):
                return current
            details = {"origin": "revert", "edit": f"Back to version {number}", "approver": person()}
            return self._history.add_version(earlier.rubric, **held, **details)

    def lapses(self, change: Intended, evidence: Mapping[str, Trial] | None = None) -> list[str]:
        """What would lapse or be set aside, in sentences. `evidence` would be kept with an edit. Nothing is changed."""
        from calibrator.project import lapses
        from calibrator.project.open_project import OpenProject

        def next_version(rubric: Rubric, origins: Origins | None = None) -> Version:
            details = {"origin": "person", "edit": "", "approver": "", "evidence": evidence or {}}
            return self._history.next_version(rubric, origins, **details)

        project, current = self._project, self._history.version()
        match change:
            case Settings():
                after = OpenProject(self.folder, change, self._store, self.listener, self._backends)
                return lapses.under_settings(project, after)
            case Merge():
                return lapses.under_new_ratings(project) if change.taken else []
            case Proposal():
                # The run goes on from an approval.
                return lapses.of_peoples_work(project, next_version(change.applied_to(current.rubric)))
            case RubricDraft():
                return lapses.under_version(project, next_version(change.rubric(), change.origins(current)))
            case Rubric():
                return lapses.under_version(project, next_version(change))
            case Version():
                return lapses.under_version(project, change)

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
            write_file(out, exported.data)
        for note in exported.notes:
            self.listener.warning(note)
        return exported.data.decode("utf-8-sig") if FORMATS[format].is_text else exported.data
