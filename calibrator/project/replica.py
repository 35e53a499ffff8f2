"""A copy of a project for other people. It holds every reply, but no key, server's address or model's path."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from calibrator.core.images import images_in
from calibrator.core.listener import Listener
from calibrator.core.sample import Sample, SampleSource
from calibrator.core.settings import SETTINGS_FILE, STATE_FOLDER, Judge, Settings, public_name
from calibrator.core.words import column_key
from calibrator.files.anchor_images import ImageFile, write_files, write_with_images
from calibrator.files.images import copy_name
from calibrator.files.settings import as_written, load_settings
from calibrator.files.yaml import dump_yaml
from calibrator.project.aligning import basis
from calibrator.project.open_project import OpenProject
from calibrator.project.people_file import texts_note
from calibrator.store import Store

SAMPLES, PEOPLE_FILE = "samples.jsonl", "people.csv"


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


def sample_row(sample: Sample, source: SampleSource) -> dict[str, str]:
    """Only the columns that the project reads."""
    named = {source.id or "id": sample.id, **({source.group: sample.group or ""} if source.group else {})}
    cells = (*named.items(), *sample.attributes.items(), *sample.parts)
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


def copy_state(project: OpenProject, folder: Path, redact: Callable[[str], str], scored: Sequence[str]) -> None:
    """Writes the settings, the rubric and the store into `folder`, which holds the samples and any people's ratings.

    `scored` has the hash of any other file of samples that goes with it.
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
        store.passing_on.withhold(withheld, redact)
        if settings.human_ratings:
            store.set_note(texts_note(PEOPLE_FILE), project.store.note(texts_note(settings.human_ratings)) or "")
        copy = OpenProject(folder, load_settings(folder), store, Listener(), {})
        # In this order, since a look at the sealed samples is known by its alignments.
        for hashes in (_bases, partial(_other_hashes, scored=scored)):
            store.passing_on.rename_hashes(dict(zip(hashes(project), hashes(copy), strict=True)))
        store.passing_on.wipe_free_pages()


def _bases(project: OpenProject) -> list[str]:
    versions = project.history.versions()
    return [basis(project.panel, version.rubric, name) for version in versions for name in version.rubric.names]


def _other_hashes(project: OpenProject, scored: Sequence[str]) -> list[str]:
    """All else that ties a stored result to the models' settings."""
    evidence, versions = project.evidence, project.history.versions()
    computed = [
        project.computer.hash_of(spec, samples)
        for spec in versions[-1].rubric.computed
        for samples in (project.samples_hash, project.splits.subset_hash, *scored)
    ]
    return [evidence.hash, evidence.setup_hash, evidence.rules_hash, *map(evidence.look, versions), *computed]
