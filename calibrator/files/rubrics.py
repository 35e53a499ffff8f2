"""Reads a rubric file: YAML, JSON, another tool's, or a grid."""

from pathlib import Path

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.rubric import Rubric
from calibrator.files import promptfoo
from calibrator.files.anchor_images import with_images_read
from calibrator.files.benchmark_rubrics import benchmark_rubric
from calibrator.files.grid_rubrics import read_grid
from calibrator.files.lms_rubrics import lms_document, lms_sheet
from calibrator.files.rubric_reading import RubricFile
from calibrator.files.text import read_text
from calibrator.files.yaml import MAX_YAML_BYTES, parse_document, validate

GRID_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
RUBRIC_SUFFIXES = (".yaml", ".yml", ".json", *GRID_SUFFIXES)


def load_rubric(path: Path) -> Rubric:
    return read_rubric(path).rubric


def read_rubric(path: Path) -> RubricFile:
    suffix, source = path.suffix.lower(), str(path)
    if suffix in GRID_SUFFIXES:
        return lms_sheet(path) or read_grid(path)
    if suffix in (".docx", ".doc", ".pdf"):
        raise CalibratorError(f"{path} is a document, and a rubric is YAML, JSON or a grid.", Remedy.DRAFT)
    text = read_text(path, MAX_YAML_BYTES)
    try:
        data, lines = parse_document(text, Rubric, source)
        found = lms_document(data, source) or benchmark_rubric(data, source)
        return found or RubricFile(with_images_read(validate(data, Rubric, source, lines), path.parent, source))
    except CalibratorError:
        if promptfoo.is_promptfoo(promptfoo.loaded(text)):
            raise CalibratorError(f"{path} is a promptfoo config, which has no levels.", Remedy.DRAFT) from None
        if suffix not in RUBRIC_SUFFIXES and "dimensions" not in text:
            raise CalibratorError(f"{path} is prose, and a rubric is YAML, JSON or a grid.", Remedy.DRAFT) from None
        raise
