"""Reads a rubric file, whatever its format."""

from pathlib import Path

from calibrator.files.yaml import load_model
from calibrator.rubric import Rubric


def load_rubric(path: Path) -> Rubric:
    return load_model(path, Rubric)
