"""Has the proposer draft a project's first rubric."""

from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.core.brief import DraftBrief, FirstRubric
from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.records import DRAFTED_BY
from calibrator.core.settings import SETTINGS_FILE, Judge
from calibrator.core.spending import DRAFTING, Estimate, Spend
from calibrator.files.text import read_text, write_file
from calibrator.files.yaml import dump_yaml
from calibrator.project.rubric_file import read_rubric_file
from calibrator.workbench.base import Base, person

if TYPE_CHECKING:
    from calibrator.loop.first_rubric import Plan

_BRIEF, _WRITTEN = "draft brief", "drafted file"
_MARKS_UNUSED = (
    "Your marks only shaped the draft. To have the judges compared with them, import them as people's ratings."
)
_REPLY_FILE = "draft-reply.txt"


class Drafting(Base):
    def has_rubric(self) -> bool:
        return bool(self._history.latest_number()) or (self.folder / self.settings.rubric).exists()

    def is_fresh_draft(self) -> bool:
        """Whether the rubric is still as the proposer wrote it, and not calibrated, so that another may replace it."""
        path, number = self.folder / self.settings.rubric, self._history.latest_number()
        if not number or not self._history.version().is_drafted or self._history.has_used_the_split():
            return False
        return not path.exists() or read_text(path) == self._store.note(_WRITTEN)

    def brief(self) -> DraftBrief:
        """The last that was given."""
        return DraftBrief.model_validate_json(self._store.note(_BRIEF) or "{}")

    def save_brief(self, brief: DraftBrief) -> None:
        self._store.set_note(_BRIEF, brief.model_dump_json())

    def preview_draft(self, brief: DraftBrief, proposer: Judge | None = None) -> tuple[dict[str, str], Estimate]:
        """What was read, under titles, and what drafting would cost. No call is made."""
        plan = self._plan(brief, proposer)
        return plan.read, self._estimate_draft(plan)

    def draft_rubric(self, brief: DraftBrief, proposer: Judge | None = None, out: Path | None = None) -> FirstRubric:
        """Writes the project's rubric file, or else `out`. A file that holds a person's work is never replaced."""
        from calibrator.judging.asking import Failure
        from calibrator.loop.drafted import DraftReader
        from calibrator.project.dealing import keep_in_work

        with self._store.lock.held():
            self._store.batches.refuse_if_pending()
            self._check_room_for_draft(out)
            plan, reader = self._plan(brief, proposer), DraftReader()
            writer, asker = plan.request.frame.judge, self._project.asker
            asker.caller.forecast.announce(self._estimate_draft(plan))
            self.save_brief(brief)
            keep_in_work(self._store, plan.shown)
            [drafted] = asker.ask({plan.request: reader}, DRAFTING, "Drafting", dispensable=True)[plan.request].values()
            if isinstance(drafted, Failure):
                raise CalibratorError(f"{writer.model} gave no draft: {drafted.error}.", Remedy.RESUME)
            notes = drafted.faults
            if drafted.faults:
                write_file(self._store.folder / _REPLY_FILE, drafted.reply)
                notes = [*notes, f"The whole reply is in {self._store.folder / _REPLY_FILE}."]
            if drafted.rubric is None:
                again = "Ask again, or use" if writer.can.vary else "Reword what you gave it, or use"
                raise CalibratorError(
                    f"{writer.model} wrote no usable rubric. {' '.join(notes)} {again} another proposer."
                )
            # Its owner may have saved a file there while the proposer wrote.
            self._check_room_for_draft(out)
            path, text = (
                out or self.folder / self.settings.rubric,
                dump_yaml(drafted.rubric.model_dump(exclude_defaults=True)),
            )
            write_file(path, text)
            if not out:
                self._store.set_note(_WRITTEN, text)
                read_rubric_file(self._store, path, person(), "use", DRAFTED_BY + writer.public_model)
            notes = [*notes, *drafted.to_check, *[_MARKS_UNUSED] * bool(brief.marks)]
            return FirstRubric(drafted.rubric, path, plan.read, notes)

    def _check_room_for_draft(self, out: Path | None) -> None:
        path = out or self.folder / self.settings.rubric
        if path.suffix.lower() not in (".yaml", ".yml") and not path.exists():
            raise CalibratorError(f"A draft is written as YAML, which {path} is not. Name a .yaml file.")
        if out and out.exists():
            raise CalibratorError(f"{out} exists already. Name a new file for the draft.")
        if not out and self.has_rubric() and not self.is_fresh_draft():
            raise CalibratorError(
                f"The project has a rubric that was edited or used, {path}, and a draft never replaces one. "
                "Name a new file for the draft (--out, or out= in Python), or start another project."
            )

    def _plan(self, brief: DraftBrief, proposer: Judge | None) -> "Plan":
        from calibrator.loop.first_rubric import plan
        from calibrator.providers.families import NO_KEY_OFFER

        keys, writer = self._project.caller.keys, proposer or self.settings.writer
        if writer is None:
            self._need_judges()
        if writer is None or not writer.can.write:
            cause = f"{writer.model} cannot write" if writer else "the project has none"
            raise CalibratorError(
                f"Drafting takes a chat model as the proposer, and {cause}. Name one as `proposer` in "
                f"{self.folder / SETTINGS_FILE}, or in the app's Settings. {NO_KEY_OFFER}"
            )
        # A prompt that was copied out of a script can bring a key along.
        materials = [own.model_copy(update={"text": keys.scrub(own.text)}) for own in brief.materials]
        return plan(self._project, keys.resolve(writer), brief.model_copy(update={"materials": materials}))

    def _estimate_draft(self, plan: "Plan") -> Estimate:
        from calibrator.loop.drafted import DraftReader
        from calibrator.providers.prices import likely_prompt_tokens, price_of

        stored = self._project.asker.recall({plan.request: DraftReader()}).get(plan.request)
        if stored and not any(part.error for part in stored.values()):
            return Estimate.exactly([])
        writer, prompt = plan.request.frame.judge, likely_prompt_tokens(plan.request)
        return Estimate.exactly(
            [Spend.priced(writer.name, DRAFTING.label, 1, prompt, plan.reply_tokens, price_of(writer))]
        )
