"""The answers that a dimension offers: ordered levels, or unordered categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from pydantic import model_validator

from calibrator.core.labels import label_key, means_not_applicable, numbered, pass_or_fail
from calibrator.core.strict import Name, Strict, Text

MAX_SCALE_POINTS = 1001
MAX_CATEGORIES = 100

# Scores are tenths, so that the gaps between scores are the gaps between values.
STATEMENT_LEVELS = {
    0: {"name": "none", "value": 0.0, "description": "It does not hold at all."},
    3: {"name": "minor", "value": 0.3, "description": "Only a small part of it holds."},
    7: {"name": "partial", "value": 0.7, "description": "Its main point holds, but a real part does not."},
    9: {"name": "mostly", "value": 0.9, "description": "It holds, but for a detail."},
    10: {"name": "fully", "value": 1.0, "description": "It holds in full."},
}

_LEVEL_LABEL = re.compile(r"([+-]?\d{1,6})(?:\s*[-–~]\s*([+-]?\d{1,6}))?")


@lru_cache(maxsize=4 * MAX_SCALE_POINTS)  # Every rating is read against every level.
def level_scores(label: str) -> range:
    """The scores that a level covers: one for "3" or "pass", and two for the band "9-10"."""
    if (score := pass_or_fail(label)) is not None:
        return range(score, score + 1)
    match = _LEVEL_LABEL.fullmatch(unicodedata.normalize("NFKC", label).strip())
    if not match:
        raise ValueError(
            f'level {label!r} is not a whole number or a band such as "9-10", nor pass or fail. '
            "Number the levels or, if they have no order, list them under `categories`"
        )
    low, high = sorted((int(match[1]), int(match[2] or match[1])))
    return range(low, high + 1)


class Level(Strict):
    name: Name | None = None
    description: Text
    value: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_description(cls, data: object) -> object:
        return {"description": data} if data is None or isinstance(data, str) else data


def _word(label: object) -> str:
    """Other programs' YAML readers turn yes and true into booleans."""
    return str(label).lower() if isinstance(label, bool) else str(label).strip()


def ordered_levels(levels: object) -> dict[str, object]:
    """By label, lowest first. Pass and fail keep the words that the rubric has for them."""
    levels = STATEMENT_LEVELS if levels == "verdicts" else levels
    if not isinstance(levels, dict):
        raise ValueError("write one level a line, as in '1: Stock ideas only.'")
    _refuse_not_applicable(levels)
    bands = sorted(((level_scores(_word(k)), _word(k), v) for k, v in levels.items()), key=lambda b: b[0].start)
    if len(bands) < 2:
        raise ValueError("describe at least two levels")
    words = [label for _, label, _ in bands if pass_or_fail(label) is not None]
    if words:
        if len(bands) > 2 or sorted(map(str, map(pass_or_fail, words))) != ["0", "1"]:
            raise ValueError(
                f"{words[0]!r} goes with its opposite alone, as in fail and pass. For more levels, number them all"
            )
        return {label: level for _, label, level in bands}
    for (lower, *_), (upper, *_) in pairwise(bands):
        if upper.start < lower.stop:
            raise ValueError(f"two levels cover the score {upper.start}. Give each score one level")
    if bands[-1][0].stop - bands[0][0].start > MAX_SCALE_POINTS:
        raise ValueError(f"a scale may span at most {MAX_SCALE_POINTS} points. Shorten it")
    return {f"{band[0]}-{band[-1]}" if len(band) > 1 else str(band[0]): level for band, _, level in bands}


def named_categories(categories: object) -> dict[str, object]:
    if not isinstance(categories, dict):
        raise ValueError("write one category a line, as in 'billing: About an invoice or a charge.'")
    if not 2 <= len(categories) <= MAX_CATEGORIES:
        raise ValueError(f"describe from 2 to {MAX_CATEGORIES} categories")
    _refuse_not_applicable(categories)
    [(name, count)] = Counter(label_key(_word(name)) for name in categories).most_common(1)
    if count > 1:
        raise ValueError(f"{count} categories are named {name[:100]!r}. Give each its own name")
    return {" ".join(_word(name).split()): description for name, description in categories.items()}


def category_in(text: str, names: Sequence[str]) -> int | None:
    """Its place among `names`. A spreadsheet turns the code 07 into 7, and "E1 - Direct" is E1 with a reminder."""
    codes, key = {label_key(name): code for code, name in enumerate(names)}, label_key(text)
    if key in codes:
        return codes[key]
    found = numbered(text)
    same = [code for own, code in codes.items() if found and numbered(own) == (found[0], "")]
    return same[0] if len(same) == 1 else codes.get(re.split(r" [-–—] |: | \(", key)[0])


def score_in(written: str | float, levels: Mapping[str, Level]) -> float | None:
    """From a number within the scale, a level's name, both together, or a word for pass or fail."""
    bands = list(map(level_scores, levels))
    low, high = bands[0][0], bands[-1][-1]
    number, name = (written, "") if isinstance(written, float) else numbered(str(written)) or (None, str(written))
    names = (level.name and label_key(level.name) for level in levels.values())
    named = [band for band, own in zip(bands, names, strict=True) if own == label_key(name)] if name else []
    if number is not None:
        # "4 - Poor", where Poor is 1, was given on another scale.
        fits = not named or any(number in band for band in named)
        return number if fits and low <= number <= high else None
    if len(named) == 1 and len(named[0]) == 1:
        return named[0][0]
    return pass_or_fail(name) if (low, high) == (0, 1) else None


def _refuse_not_applicable(answers: dict[object, object]) -> None:
    for label in map(_word, answers):
        if means_not_applicable(label):
            raise ValueError(f"move {label!r} out of this list, to a line of its own: `not_applicable: when it is so`")
