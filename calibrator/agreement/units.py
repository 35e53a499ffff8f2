"""Which samples are not independent of each other: copies, and those of one group."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import scipy

from calibrator.core.images import images_in
from calibrator.core.sample import Sample, text_key
from calibrator.core.turns import USER
from calibrator.stats.arrays import Ints
from calibrator.stats.copies import Columns, Sets, near_copies


def units_of(samples: Sequence[Sample]) -> list[int]:
    """For samples that need no split: a number for each, shared by copies and within a group."""
    texts = [text_key(sample.text) if sample.text.strip() else f"id:{sample.id}" for sample in samples]
    units = joined_rows(samples, texts, copies_among(samples))
    numbers = {row: number for number, unit in enumerate(units) for row in unit}
    return [numbers[row] for row in range(len(samples))]


def links_of(sample: Sample, text: str) -> list[str]:
    return [text, f"group:{sample.group}"] if sample.group else [text]


def joined_rows(samples: Sequence[Sample], texts: Sequence[str], copies: Sequence[list[int]] = ()) -> list[list[int]]:
    """Row numbers, joined wherever samples share their text or their group, or are among the same `copies`."""
    sets = Sets(len(samples))
    first: dict[str, int] = {}
    for row, sample in enumerate(samples):
        for link in links_of(sample, texts[row]):
            if first.setdefault(link, row) != row:
                sets.join(row, first[link])
    for rows in copies:
        for row in rows:
            sets.join(row, rows[0])
    joined = defaultdict(list)
    for row in range(len(samples)):
        joined[sets.first(row)].append(row)
    return list(joined.values())


def copies_among(
    samples: Sequence[Sample], search: Callable[[list[Columns]], list[list[int]]] = near_copies
) -> list[list[int]]:
    """The rows of each set of near copies. Like words beside other images are none."""
    sets = defaultdict(list)
    for number, rows in enumerate(search(columns_of(samples))):
        for row in rows:
            sets[number, *images_in(samples[row].text)].append(row)
    return [rows for rows in sets.values() if len(rows) > 1]


def columns_of(samples: Sequence[Sample]) -> list[Columns]:
    if any(sample.turns for sample in samples):
        # Without the system prompt and tools, whose sameness would make copies of different conversations.
        asked = ("\n".join(t.text for t in s.turns if t.role in (USER, "") and not t.judged) for s in samples)
        return list(zip(asked, (sample.judged for sample in samples), strict=True))
    return [tuple(part.text for part in sample.parts) or (sample.words,) for sample in samples]


def linked_units(*columns: Sequence[str]) -> Ints:
    """Equal for rows that share a filled cell in any column. It seeks no near copies, and so is quick on any file."""
    size = len(columns[0])
    firsts = []
    for column in columns:
        first: dict[str, int] = {}
        firsts += [first.setdefault(cell, row) if cell else row for row, cell in enumerate(column)]
    if firsts == [*range(size)] * len(columns):  # No row is linked, so scipy's graphs need not load.
        return np.arange(size)
    links = np.ones(len(firsts), dtype=bool), (np.tile(np.arange(size), len(columns)), firsts)
    _, units = scipy.sparse.csgraph.connected_components(scipy.sparse.coo_array(links, (size, size)), directed=False)
    return units.astype(np.int64)
