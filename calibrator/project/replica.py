"""A copy of a project for other people. It holds what its figures rest on, but no key, server's address or
model's path, no column that nothing reads, and no text of another file that was scored."""

import json
from collections.abc import Callable, Container
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, get_args

from calibrator.agreement.alignment import Aim
from calibrator.core.errors import CalibratorError
from calibrator.core.images import images_in
from calibrator.core.listener import Listener
from calibrator.core.sample import Sample, SampleSource
from calibrator.core.settings import SETTINGS_FILE, STATE_FOLDER, Judge, Settings, public_name
from calibrator.core.spending import SCORING
from calibrator.core.strict import digest
from calibrator.core.words import column_key
from calibrator.files.anchor_images import ImageFile, write_files, write_with_images
from calibrator.files.images import copy_name
from calibrator.files.settings import as_written, load_settings
from calibrator.files.yaml import dump_yaml
from calibrator.project.aligning import basis
from calibrator.project.open_project import OpenProject
from calibrator.project.people_file import texts_note
from calibrator.project.scoring import Scoring
from calibrator.store import Store

SAMPLES, SCORED_FILE, PEOPLE_FILE = "samples.jsonl", "scored.jsonl", "people.csv"


class _Withholder:
    """Replies are keyed by address, so each hosted model gets one of its own, under a name that never resolves.
    Even a model with none does, or an address in the reader's environment would change its keys."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def __call__(self, fields: dict[str, Any]) -> dict[str, Any]:
        judge = Judge(name="withheld", model=fields["model"])
        if judge.can.backend != "hosted":
            return fields
        place = (fields["model"], fields.get("api_base"), fields.get("revision"))
        number = self._numbers.setdefault(place, len(self._numbers) + 1)
        public = {"model": judge.public_model, "api_base": f"http://withheld.invalid/{number}"}
        return fields | public | ({"revision": public_name(fields["revision"])} if fields.get("revision") else {})

    def judge(self, judge: Judge) -> dict[str, Any]:
        return self(judge.model_dump(mode="json", exclude_defaults=True, exclude={"api_key_env"}))


def shared_attributes(project: OpenProject, by: str | None) -> set[str]:
    """By column key, those that a figure needs or the settings name. Others may be pupils' names or users' emails."""
    names = [by, *(project.settings.samples.attributes or ())]
    for rubric in (version.rubric for version in project.history.versions()):
        names += [dimension.statements for dimension in rubric.dimensions]
        names += [name for spec in rubric.computed for name in (spec.column, spec.source)]
    return {column_key(name) for name in names if name}


def sample_row(sample: Sample, source: SampleSource, shared: Container[str]) -> dict[str, str]:
    attributes = ((name, cell) for name, cell in sample.attributes.items() if column_key(name) in shared)
    named = {source.id or "id": sample.id, **({source.group: sample.group or ""} if source.group else {})}
    cells = (*named.items(), *attributes, *sample.parts)
    return dict({column_key(name): (name, cell) for name, cell in cells}.values())


def copy_images(project: OpenProject, sample: Sample, folder: Path) -> dict[str, str]:
    """As the judges got them, and so without their metadata. Returns the cells that name them."""
    cells = {}
    for column, marks in sample.images:
        read = ((image, project.store.images.read(image)) for image in images_in(marks))
        files = [ImageFile(f"images/{copy_name(image, data)}", data) for image, data in read]
        write_files(files, folder)
        cells[column] = json.dumps([file.path for file in files])
    return cells


def copy_state(project: OpenProject, folder: Path, redact: Callable[[str], str], scored: Path | None) -> None:
    """Writes the settings, the rubric and the store into `folder`, which holds the samples and any people's ratings.

    `scored` is any other file of samples that goes with it, whose copy is there too.
    """
    settings, withheld = project.settings, _Withholder()
    fields = {name: as_written(getattr(settings, name)) for name in Settings.model_fields}
    images = tuple(part.name for part in project.samples[0].images)
    source = project.source.model_copy(update={"path": SAMPLES, "encoding": None, "images": images})
    fields |= {
        "rubric": "rubric.yaml",
        "samples": as_written(source),
        "human_ratings": settings.human_ratings and PEOPLE_FILE,
        "human_ratings_layout": None,
        "judges": list(map(withheld.judge, project.panel.judges)),
        "reference": project.reference and withheld.judge(project.reference.judge),
        "proposer": withheld.judge(project.proposer) if project.proposer else "none",
        "embeddings": withheld.judge(settings.embeddings),
    }
    written = {name: value for name, value in fields.items() if value not in (None, {})}
    (folder / SETTINGS_FILE).write_text(dump_yaml(written), encoding="utf-8")
    write_with_images(project.history.version().rubric, folder / "rubric.yaml", project.store.images.read)

    project.store.passing_on.copy_to(folder / STATE_FOLDER)
    with closing(Store(folder)) as store:
        for image in {image for version in project.history.versions() for image in version.rubric.images}:
            store.images.keep(image, project.store.images.read(image))
        store.passing_on.blank(_of_other_files(project, scored))
        store.passing_on.withhold(withheld, redact)
        if settings.human_ratings:
            store.set_note(texts_note(PEOPLE_FILE), project.store.note(texts_note(settings.human_ratings)) or "")
        copy = OpenProject(folder, load_settings(folder), store, Listener(), {})
        # In this order, since a look at the sealed samples is known by its alignments.
        store.passing_on.rename_hashes(dict(zip(_bases(project), _bases(copy), strict=True)))
        hashes = _other_hashes(project, scored), _other_hashes(copy, scored and folder / SCORED_FILE)
        store.passing_on.rename_hashes(dict(zip(*hashes, strict=True)))
        store.passing_on.wipe_free_pages()


def _of_other_files(project: OpenProject, scored: Path | None) -> set[str]:
    """The hashes of the messages that only served to score samples which the copy does not hold."""
    left, versions = project.store.passing_on.messages_only_for(SCORING), project.history.versions()
    held = [Scoring(project, versions[-1], scored, project.panel)] if scored else []
    held += [Scoring(project, version, None, project.panel) for version in reversed(versions)]
    for scoring in held:
        # An earlier version may read a column that is gone.
        with suppress(CalibratorError):
            for assignment in scoring.assignments() if left else ():
                left -= {digest(message) for message in {r.message for r in project.panel.requests([assignment])}}
    return left


def _bases(project: OpenProject) -> list[str]:
    """What each alignment was fitted for, and on."""
    versions = project.history.versions()
    bases = [basis(project.panel, version.rubric, name) for version in versions for name in version.rubric.names]
    return [*bases, *map(project.data_for, get_args(Aim))]


def _other_hashes(project: OpenProject, scored: Path | None) -> list[str]:
    """All else that ties a stored result to the models' settings, or to the samples' attributes."""
    evidence, versions = project.evidence, project.history.versions()
    other = [Scoring(project, versions[-1], scored, project.panel).samples_hash] if scored else []
    computed = [
        project.computer.hash_of(spec, samples)
        for spec in versions[-1].rubric.computed
        for samples in (project.samples_hash, project.splits.subset_hash, *other)
    ]
    return [evidence.hash, evidence.setup_hash, evidence.rules_hash, *map(evidence.look, versions), *computed]
