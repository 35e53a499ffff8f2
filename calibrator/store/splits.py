"""Splits a subset of the samples once into work, check and sealed, and remembers the result."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from calibrator.model import digest
from calibrator.samples import Sample
from calibrator.stats.copies import Columns, Sets, near_copies
from calibrator.store.database import Database

Split = Literal["work", "check", "sealed"]

# From the most exposed to the least.
SHARES: dict[Split, float] = {"work": 0.25, "check": 0.45, "sealed": 0.30}
SEED_NOTE = "split seed"
_COPIES_NOTE = "near copies"


class Placement(NamedTuple):
    split: Split | None
    """None for a sample outside the subset that is calibrated on."""
    unit: int
    """Shared by copies, near or exact, and by samples of one group, which are not independent. In seeded order."""


def fold(text: str) -> str:
    """Texts that differ only in case or spacing are duplicates."""
    return " ".join(text.casefold().split())


def text_key(text: str) -> str:
    return f"text:{digest(fold(text))}"


def sealed_texts(database: Database) -> set[str]:
    """The `text_key` of every sample that was ever sealed."""
    return {key for (key,) in database.query("SELECT key FROM splits WHERE split = 'sealed' AND key LIKE 'text:%'")}


def place_samples(
    database: Database,
    samples: Sequence[Sample],
    seed: int,
    anchor_texts: Collection[str] = (),
    fixed: bool = True,
    limit: int | None = None,
    rated: Collection[str] = (),
) -> dict[str, Placement]:
    """Each sample's place, by id. Samples seen before stay where they are; new ones keep the shares even.

    Until the split is `fixed`, all are dealt afresh, so that a changed seed or group still counts. New samples are
    dealt until there are `limit` texts, and those whose ids are `rated` always are.
    """
    texts = [text_key(sample.text) for sample in samples]
    anchors = set(map(text_key, anchor_texts))

    def shuffled(sets: list[list[int]]) -> list[list[int]]:
        return sorted(sets, key=lambda rows: digest(f"{seed}/{min(texts[i] for i in rows)}"))

    copies = _remembered_copies(database, samples)
    bundles = shuffled(_joined(samples, texts))
    units = shuffled(_joined(samples, texts, copies)) if copies else bundles
    with database.transaction() as connection:
        if not fixed:
            connection.execute("DELETE FROM splits")
            database.set_note(SEED_NOTE, str(seed))
        known: dict[str, Split] = dict(connection.execute("SELECT key, split FROM splits"))
        chosen = {i: known[text] for i, text in enumerate(texts) if text in known}
        required = {*chosen, *(i for i, sample in enumerate(samples) if sample.id in rated)}
        # An id is the last resort: it keeps a sample in place when a typo in its text is mended.
        by_id = {i: known[key] for i, sample in enumerate(samples) if (key := f"id:{sample.id}") in known}
        subset = _subset(samples, bundles, limit or len(samples), required, by_id)
        counts = Counter(chosen.values())
        for unit in units:
            new = [i for i in unit if i in subset and i not in chosen]
            if not new:
                continue
            ties = {known[key] for i in unit for key in _links(samples[i], texts[i]) if key in known}
            ties = ties or {by_id[i] for i in unit if i in by_id}
            if any(texts[i] in anchors for i in unit):
                ties.add("work")
            split = next((s for s in SHARES if s in ties), None) or _shortest(counts, len(new))
            chosen |= dict.fromkeys(new, split)
            counts[split] += len(new)
        rows = [
            (key, split)
            for i, split in chosen.items()
            for key in (*_links(samples[i], texts[i]), f"id:{samples[i].id}")
            if key not in known
        ]
        connection.executemany("INSERT OR IGNORE INTO splits VALUES (?, ?)", rows)
    return {samples[i].id: Placement(chosen.get(i), number) for number, unit in enumerate(units) for i in unit}


def units_of(samples: Sequence[Sample]) -> list[int]:
    """For samples that need no split: a number for each, shared by copies and within a group."""
    texts = [text_key(sample.text) if sample.text.strip() else f"id:{sample.id}" for sample in samples]
    units = _joined(samples, texts, near_copies(_columns(samples)))
    numbers = {row: number for number, unit in enumerate(units) for row in unit}
    return [numbers[row] for row in range(len(samples))]


def _subset(
    samples: Sequence[Sample], bundles: list[list[int]], limit: int, required: set[int], familiar: Collection[int]
) -> set[int]:
    """Whole bundles: those with a `required` row, then as many as fit, first those with a `familiar` id.

    Equal texts are asked about once, so they count once.
    """
    if all(row in required or row in familiar for row in range(len(samples))):
        return set(range(len(samples)))
    rows: set[int] = set()
    room = limit
    for bundle in sorted(bundles, key=lambda own: (required.isdisjoint(own), not any(i in familiar for i in own))):
        size = len({samples[i].text for i in bundle})
        if size <= room or not required.isdisjoint(bundle):
            rows.update(bundle)
            room -= size
    return rows


def _shortest(counts: Counter[Split], size: int) -> Split:
    return min(SHARES, key=lambda split: (counts[split] + size / 2) / SHARES[split])


def _links(sample: Sample, text: str) -> list[str]:
    return [text, f"group:{sample.group}"] if sample.group else [text]


def _joined(samples: Sequence[Sample], texts: Sequence[str], copies: Sequence[list[int]] = ()) -> list[list[int]]:
    """Row numbers, joined wherever samples share their text or their group, or are among the same `copies`."""
    sets = Sets(len(samples))
    first: dict[str, int] = {}
    for row, sample in enumerate(samples):
        for link in _links(sample, texts[row]):
            if first.setdefault(link, row) != row:
                sets.join(row, first[link])
    for rows in copies:
        for row in rows:
            sets.join(row, rows[0])
    joined = defaultdict(list)
    for row in range(len(samples)):
        joined[sets.first(row)].append(row)
    return list(joined.values())


def _columns(samples: Sequence[Sample]) -> list[Columns]:
    return [tuple(sample.fields.values()) or (sample.text,) for sample in samples]


def _remembered_copies(database: Database, samples: Sequence[Sample]) -> list[list[int]]:
    """Searched for once for each state of the file, since a large one takes seconds."""
    columns = _columns(samples)
    searched = digest([digest(columns[start : start + 1000]) for start in range(0, len(columns), 1000)])
    note = json.loads(database.note(_COPIES_NOTE) or "{}")
    if searched not in note:
        note = {searched: near_copies(columns)}
        database.set_note(_COPIES_NOTE, json.dumps(note))
    copies: list[list[int]] = note[searched]
    return copies
