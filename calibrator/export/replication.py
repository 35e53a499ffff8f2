"""A folder from which anyone can reproduce a project's figures offline. It is itself a project, and holds no key."""

import json
import re
import shlex
from contextlib import closing
from importlib.metadata import version as installed_version
from itertools import chain
from pathlib import Path

from pydantic import BaseModel, ValidationError

from calibrator.core.errors import CalibratorError
from calibrator.core.listener import Listener
from calibrator.core.results import Scored
from calibrator.core.settings import STATE_FOLDER
from calibrator.export.figures import Figures, Reproduction, differences, figures_of
from calibrator.export.ratings import COLUMNS, as_csv, people_as_file, rating_row, table_writer
from calibrator.export.tables import table_files
from calibrator.files.ratings import answered, read_ratings
from calibrator.files.samples import iter_samples
from calibrator.files.settings import load_settings
from calibrator.files.text import read_text
from calibrator.present.report.facts import Facts, Redactor
from calibrator.present.report.methods import methods
from calibrator.present.report.page import render
from calibrator.present.report.tables import paper_tables
from calibrator.project import replica
from calibrator.project.open_project import OpenProject
from calibrator.project.replica import SCORED_FILE
from calibrator.project.scoring import Scoring
from calibrator.store import Store

FIGURES_FILE = "figures.json"

_PACKAGES = ("rubric-calibrator", "numpy", "scipy", "pandas")
_LOGIN_IN_AN_ADDRESS = re.compile(rb"://[^\s/:@\"\0]{1,100}:[^\s/@\"\0]{1,200}@")
_README = """# Replication folder

With Calibrator installed, run this in the folder. It needs no key, no model and no network.

    calibrator reproduce .

It reads the stored replies, works out the figures in `figures.json` again, and names any that differ.
`calibrator ui .` shows each prompt and reply, and this writes the tables again:

    calibrator tables . --out tables.tex{options}

The folder was written with {software}.
{caveat}
| File | What it holds |
|---|---|
| `figures.json` | Every published figure, unrounded |
| `report.html`, `methods.txt`, `tables/` | The report, the methods paragraph, and the tables as CSV, LaTeX and Word |
| `ratings.csv` | The judges' ratings under the final rubric, for use in other software |
| `standard.csv` | The ratings by people or by a reference model that count, if there are any |
| `calibrator.yaml`, `rubric.yaml`, `samples.jsonl`, `people.csv` | The settings, the final rubric and the inputs |
| `scored.jsonl` | The samples that the results are of, if they are not the project's own |
| `.calibrator/store.db` | The prompts, replies, versions and trials, in SQLite. Some file browsers hide it |

Servers' addresses are replaced by `withheld.invalid`. To ask the models afresh, work in a copy of this folder, since
`reproduce` finds the stored replies by those addresses. Remove or replace each `api_base` in `calibrator.yaml`, bring
your own keys, and run `calibrator score . --out fresh.csv`.
"""


class _Published(BaseModel):
    figures: Figures
    recorded_only: list[str]
    scored: Scored
    """Its file is named from the folder."""


def write_replica(project: OpenProject, scored: Scored, folder: Path) -> Reproduction:
    """Into an empty folder. Raises unless that reproduces the project's figures and is free of its keys."""
    facts = Facts(project, scored)
    published = figures_of(facts, afresh=False)
    stale = differences(published, figures_of(facts, afresh=True))
    redactor, secrets = Redactor(project), project.caller.keys.telling_secrets()

    def redact(text: str) -> str:
        for secret in secrets.values():
            text = text.replace(secret, "[key]")
        return redactor.without_places(text)

    _write_inputs(project, scored, folder)
    replica.copy_state(project, folder, redact, scored.samples)
    scored = scored._replace(samples=scored.samples and Path(SCORED_FILE))
    record = _Published(figures=published, recorded_only=list(stale), scored=scored)
    (folder / FIGURES_FILE).write_text(record.model_dump_json(indent=1), encoding="utf-8")
    with closing(Store(folder)) as store:
        copy = OpenProject(folder, load_settings(folder), store, Listener(), {})
        reproduction, copied = _reproduced(copy)
        if reproduction.differences:
            raise CalibratorError(
                f"A copy of the project would not reproduce its figures, so none was written "
                f"({reproduction.differences[0]}). Save the samples and people's ratings as plain CSV, and try again."
            )
        _write_results(copied, folder, reproduction)
    _search(project, folder, secrets)
    return reproduction


def reproduce(project: OpenProject) -> Reproduction:
    return _reproduced(project)[0]


def _reproduced(project: OpenProject) -> tuple[Reproduction, Facts]:
    path = project.folder / FIGURES_FILE
    if not path.is_file():
        raise CalibratorError(f"{project.folder} is no replication folder: it has no {FIGURES_FILE}. Write one first.")
    try:
        published = _Published.model_validate_json(read_text(path))
    except ValidationError:
        raise CalibratorError(f"{path} is damaged. Get the replication folder again.") from None
    if not project.store.replies.last_id():
        raise CalibratorError(
            f"{project.folder / STATE_FOLDER} holds no replies. Some programs leave out a folder whose name begins "
            "with a dot, so get the replication folder again, as a zip file."
        )
    checked = {name: own for name, own in published.figures.items() if name not in published.recorded_only}
    facts = Facts(project, published.scored.within(project.folder))
    differing = differences(checked, figures_of(facts, afresh=True))
    lines = [line for own in differing.values() for line in own]
    return Reproduction(sum(map(len, checked.values())), lines, published.recorded_only), facts


def _write_inputs(project: OpenProject, scored: Scored, folder: Path) -> None:
    """Written afresh, since a workbook's properties can name its author and its path."""
    files, shared = {replica.SAMPLES: project.settings.samples}, replica.shared_attributes(project, scored.by)
    if scored.samples:
        files[SCORED_FILE] = Scoring(project, project.history.version(), scored.samples, project.panel).source
    for file, source in files.items():
        if scored.by and source.attributes is not None and (file == SCORED_FILE) == bool(scored.samples):
            source = source.model_copy(update={"attributes": (*source.attributes, scored.by)})
        rows = (
            replica.sample_row(sample, source, shared) | replica.copy_images(project, sample, folder)
            for sample in iter_samples(source, project.folder)
        )
        with table_writer(folder / file, list(first := next(rows))) as write:
            for row in chain([first], rows):
                write(list(row.values()))
    if name := project.settings.human_ratings:
        table = read_ratings(project.folder / name, project.people_file(name)[0], project.settings.human_ratings_layout)
        table = table[answered(table)].sort_values("row", kind="stable")
        # In full, so that the copy's ratings are the very same numbers.
        answers = [
            label or repr(score).removesuffix(".0") for label, score in zip(table["label"], table["score"], strict=True)
        ]
        columns = ["sample_id", "rater", "dimension", "score", "reason", "version"]
        cells = table.assign(score=answers)[columns].itertuples(index=False, name=None)
        (folder / replica.PEOPLE_FILE).write_bytes(as_csv(columns, cells))


def _write_results(facts: Facts, folder: Path, reproduction: Reproduction) -> None:
    copy = facts.project
    software = ", ".join(f"{name} {installed_version(name)}" for name in _PACKAGES)
    given = facts.scored._replace(samples=facts.scored.samples and Path(SCORED_FILE))._asdict().items()
    options = "".join(f" --{name} {shlex.quote(str(value))}" for name, value in given if value)
    caveat = f"\n{reproduction.caveat}\n" * bool(reproduction.caveat)
    scoring = Scoring(copy, facts.version, facts.scored.samples, copy.panel)
    parts = scoring.stored_parts() if facts.result else [copy.stored_scores(facts.version)]
    asked = (rating for part in parts for rating in part if rating.error or rating.score is not None)
    ratings = (rating_row(rating, facts.version.number) for rating in asked)
    files = {
        folder / "README.md": _README.format(software=software, options=options, caveat=caveat).encode(),
        folder / "report.html": render(facts).encode(),
        folder / "methods.txt": f"{methods(facts)}\n".encode(),
        folder / "ratings.csv": as_csv(COLUMNS, ratings),
    }
    if standard := copy.people.counting(facts.version.rubric, copy.samples):
        files[folder / "standard.csv"] = people_as_file(standard)
    tables = paper_tables(facts)
    for suffix in (".csv", ".tex", ".docx"):
        files |= table_files(tables, folder / "tables" / f"tables{suffix}")
    for path, data in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)


def _search(project: OpenProject, folder: Path, secrets: dict[str, str]) -> None:
    """What is left can only be in the project's own texts, and to change those would change the figures."""
    models = filter(None, (*project.raters, project.proposer, project.settings.embeddings))
    places = [str(path) for path in (project.folder.resolve(), Path.home()) if len(path.parts) > 2]
    places += [model.api_base for model in models if model.api_base]
    mentions = []
    for path in sorted(filter(Path.is_file, folder.rglob("*")), key=lambda path: (path.name != replica.SAMPLES, path)):
        data, name = path.read_bytes(), path.relative_to(folder).as_posix()
        if variable := next((variable for variable, secret in secrets.items() if _holds(data, secret)), None):
            raise CalibratorError(
                f"The value of {variable} is in the project's own texts, and would be in {name}, so nothing was "
                "written. Revoke that key and replace it, since the judges may have been sent it too. If it is no "
                "secret, unset the variable."
            )
        if _LOGIN_IN_AN_ADDRESS.search(data) or any(_holds(data, place) for place in places):
            mentions.append(name)
    if mentions:
        project.listener.warning(
            f"Your own texts mention a local path, a server's address or an address with a password, first in "
            f"{mentions[0]}. They are kept as the judges read them, so look before you share the folder."
        )


def _holds(data: bytes, text: str) -> bool:
    return text.encode() in data or json.dumps(text)[1:-1].encode() in data
