"""Grades on one line, as people type them: "A 4, B 3", "A: 4; B: 3" or "优4，良3"."""

import re
from collections.abc import Mapping

from calibrator.core.errors import CalibratorError
from calibrator.files.tables import parse_number

MAX_CHARACTERS = 2000

# A comma between digits is a decimal one.
_BETWEEN = re.compile(r"[;；，、\n]|,(?!\d)|(?<!\d),")
_MARK = r"[-+−]?[.．]?\d[\d.,．]*"
_WITH_A_SIGN = re.compile(rf"(.+?)(?:>=|[:：=≥]|\s[-–]\s)\s*({_MARK})")
# "C1" is a name, so a mark needs a space before it, except in scripts that have no spaces.
_WITHOUT = re.compile(rf"(.+?)(?:\s|(?<=[\u3040-\u9fff]))({_MARK})")
# A name that holds a sign, or a word, a number and then more.
_RUN_TOGETHER = re.compile(r"[:：=≥,]|(?:\S\s|[\u3040-\u9fff])[-+−]?\d[\d.]*+(?:\s++\S|\W*+[^\W\d])")
_HOW = "Write each grade, a space and its lowest total, with commas between the grades, as in: A 4, B 3, C 1"


def read_grades(line: str) -> dict[str, float]:
    """Each grade's lowest total."""
    if len(line) > MAX_CHARACTERS:
        raise CalibratorError(f"The grades take more than {MAX_CHARACTERS:,} characters. {_HOW}")
    grades: dict[str, float] = {}
    for entry in filter(None, map(str.strip, _BETWEEN.split(line))):
        signed = _WITH_A_SIGN.fullmatch(entry)
        found = signed or _WITHOUT.fullmatch(entry)
        if not found or (lowest := parse_number(found[2])) is None:
            raise CalibratorError(f"“{entry[:60]}” is not a grade with its lowest total. {_HOW}")
        name = found[1].strip()
        if _RUN_TOGETHER.search(name) and (not signed or re.search("[:：=≥]", name)):
            raise CalibratorError(
                f"“{entry[:60]}” looks like several grades. Put commas between them, or if it is one, "
                "a colon before its lowest total."
            )
        if name in grades:
            raise CalibratorError(f"The grade {name} is there twice. Give it once.")
        grades[name] = lowest
    return grades


def written_grades(grades: Mapping[str, float]) -> str:
    return ", ".join(f"{name}{':' * bool(re.search(r'[0-9]', name))} {mark:.12g}" for name, mark in grades.items())
