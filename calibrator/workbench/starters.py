"""Makes new projects, from the bundled examples or from the user's files."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from calibrator.core.errors import CalibratorError
from calibrator.core.sample import SampleSource
from calibrator.core.settings import SETTINGS_FILE, Judge, Settings, Stop
from calibrator.files.folders import sample_files
from calibrator.files.samples import load_samples, named_images
from calibrator.files.settings import as_written, load_settings
from calibrator.files.yaml import dump_yaml, validate
from calibrator.providers.embedded.catalog import MODELS
from calibrator.providers.families import CAPABLE_EMBEDDED_JUDGES
from calibrator.providers.identity import one_model_twice
from calibrator.providers.keys import Keys
from calibrator.workbench.image_copies import Named, copies_into, named_by_rubric

_PACKAGE = Path(__file__).parents[1]
# The wheel carries the examples and app.py inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
DEMO = "reviews"

_COLUMNS: dict[str, dict[str, object]] = {
    "occupations": {"id": "code", "text": ("title", "description")},
    "faithfulness": {"text": ("question", "source", "answer")},
    "extraction": {"text": ("source", "extraction")},
}
_NO_JUDGES = """\
# Add two or more judges, of different model families. Keys go in .env, beside this file.
judges:
#  - {name: gpt, model: openai/gpt-5.4-mini}             # needs OPENAI_API_KEY
#  - {name: claude, model: anthropic/claude-haiku-4-5}   # needs ANTHROPIC_API_KEY
#  - {name: local, model: openai/qwen3, api_base: "http://127.0.0.1:11434/v1"}   # Ollama, vLLM, llama.cpp
""" + "".join(
    f"#  - {{name: {judge.name}, model: {judge.model}}}   # no key; downloads {MODELS[judge.model].download_gb} GB\n"
    for judge in CAPABLE_EMBEDDED_JUDGES
)


@dataclass(frozen=True)
class Starter:
    name: str

    @property
    def rubric(self) -> Path:
        return BUNDLED / "rubrics" / f"{self.name}.yaml"

    @property
    def samples(self) -> SampleSource:
        path = BUNDLED / "samples" / f"{self.name}.csv"
        return SampleSource.model_validate({"path": str(path), **_COLUMNS.get(self.name.split("-")[0], {})})


def starters() -> dict[str, Starter]:
    return {path.stem: Starter(path.stem) for path in sorted((BUNDLED / "rubrics").glob("*.yaml"))}


def create_project(
    folder: Path, rubric: Path | None, samples: SampleSource, judges: Sequence[Judge], **settings: object
) -> None:
    """Checks the files, copies them into `folder`, and writes its settings. Overwrites nothing.

    With no `rubric`, the project waits for a draft. Asking for the same such project again changes nothing.
    """
    if (folder / SETTINGS_FILE).exists():
        if rubric is None and _is_made_of(folder, samples, judges):
            return
        raise CalibratorError(f"{folder} is a project already. Open it, or choose another folder.")
    anchors = named_by_rubric(rubric) if rubric else ()
    load_samples(samples, Path())
    rubric_name, copies = place(rubric, folder, "rubric", anchors) if rubric else (_unused_name(folder), {})
    samples_name, more = place(Path(samples.path), folder, "samples", named_images(samples, Path()))
    for copy in copies.keys() & more:
        if not filecmp.cmp(copies[copy], more[copy], shallow=False):
            raise CalibratorError(f"{copies[copy]} and {more[copy]} would both be {copy}. Rename one.")
    source = samples.model_copy(update={"path": samples_name}).model_dump(mode="json", exclude_defaults=True)
    fields: dict[str, object] = {"rubric": rubric_name, "samples": source if len(source) > 1 else samples_name}
    # The thresholds are spelt out even at their defaults, so that their owner sees where to change them.
    fields["stop"] = Stop().model_dump(include={"min_correlation", "max_rounds"})
    fields |= {key: written for key, value in settings.items() if (written := as_written(value)) != {}}
    if judges:
        fields["judges"] = [as_written(judge) for judge in judges]
        validate(fields, Settings, "The new project")
        if error := one_model_twice(list(map(Keys(folder).resolve, judges))):
            raise error
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for copy, original in (copies | more).items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, copy)
        _keep_keys_out_of_git(folder / ".gitignore")
        (folder / SETTINGS_FILE).write_text(dump_yaml(fields) + ("" if judges else _NO_JUDGES), encoding="utf-8")
    except OSError as error:
        raise CalibratorError(
            f"Cannot write the project in {folder}: {error.strerror}. Choose another folder."
        ) from error


def _is_made_of(folder: Path, samples: SampleSource, judges: Sequence[Judge]) -> bool:
    own = load_settings(folder)
    known = {judge.model for judge in own.judges}
    is_same = load_samples(own.samples, folder) == load_samples(samples, Path())
    return is_same and all(judge.model in known for judge in judges)


def _unused_name(folder: Path) -> str:
    """For a rubric that is yet to be written."""
    names = (f"rubric-{number}.yaml" if number > 1 else "rubric.yaml" for number in count(1))
    return next(name for name in names if not (folder / name).exists())


def _keep_keys_out_of_git(ignore: Path) -> None:
    ignored = ignore.read_bytes() if ignore.exists() else b""
    if b".env" not in ignored.splitlines():
        with ignore.open("ab") as file:
            file.write(b"\n.env\n" if ignored else b".env\n")


def place(original: Path, folder: Path, role: str, images: Named) -> tuple[str, dict[Path, Path]]:
    """The file's name within the project, and each copy that this takes, with its original."""
    if original.resolve().is_relative_to(folder.resolve()):
        return Path(os.path.relpath(original.resolve(), folder.resolve())).as_posix(), {}
    name = role if original.is_dir() else role + original.suffix.lower()
    if (folder / name).exists():
        raise CalibratorError(f"{folder / name} exists already. Give it as the {role}, or choose another folder.")
    copies = copies_into(folder / name if original.is_dir() else folder, images)
    if copies is None:
        return str(original.resolve()), {}
    files = sample_files(original) if original.is_dir() else [original]
    return name, copies | {folder / name / file.relative_to(original): file for file in files}
