"""Splits samples once into work, check and sealed, and remembers the result."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from calibrator.model import digest
from calibrator.samples import Sample
from calibrator.store.database import Database

Split = Literal["work", "check", "sealed"]

# From the most exposed to the least.
SHARES: dict[Split, float] = {"work": 0.25, "check": 0.45, "sealed": 0.30}
SEED_NOTE = "split seed"


class Placement(NamedTuple):
    split: Split
    unit: int
    """Shared by duplicates and by samples of one group, which are not independent. In seeded order."""


def fold(text: str) -> str:
    """Texts that differ only in case or spacing are duplicates."""
    return " ".join(text.casefold().split())


def text_key(text: str) -> str:
    return f"text:{digest(fold(text))}"


def sealed_texts(database: Database) -> set[str]:
    """The `text_key` of every sample that was ever sealed."""
    return {key for (key,) in database.query("SELECT key FROM splits WHERE split = 'sealed' AND key LIKE 'text:%'")}


def place_samples(
    database: Database, samples: Sequence[Sample], seed: int, anchor_texts: Collection[str] = (), fixed: bool = True
) -> dict[str, Placement]:
    """Each sample's place, by id. Samples seen before stay where they are; new ones keep the shares even.

    Until the split is `fixed`, all are dealt afresh, so that a changed seed or group still counts.
    """
    texts = [text_key(sample.text) for sample in samples]
    anchors = set(map(text_key, anchor_texts))
    units = sorted(_units(samples, texts), key=lambda unit: digest(f"{seed}/{min(texts[i] for i in unit)}"))
    # An id is the last resort: it keeps a sample in place when a typo in its text is mended.
    keys = [
        [text, *([f"group:{sample.group}"] if sample.group else []), f"id:{sample.id}"]
        for sample, text in zip(samples, texts, strict=True)
    ]
    with database.transaction() as connection:
        if not fixed:
            connection.execute("DELETE FROM splits")
            database.set_note(SEED_NOTE, str(seed))
        known: dict[str, Split] = dict(connection.execute("SELECT key, split FROM splits"))
        chosen = {i: known[text] for i, text in enumerate(texts) if text in known}
        counts = Counter(chosen.values())
        for unit in units:
            new = [i for i in unit if i not in chosen]
            if not new:
                continue
            ties = {known[key] for i in unit for key in keys[i][:-1] if key in known}
            ties = ties or {known[keys[i][-1]] for i in unit if keys[i][-1] in known}
            if any(texts[i] in anchors for i in unit):
                ties.add("work")
            split = next((s for s in SHARES if s in ties), None) or _shortest(counts, len(new))
            chosen |= dict.fromkeys(new, split)
            counts[split] += len(new)
        rows = [(key, split) for i, split in chosen.items() for key in keys[i] if key not in known]
        connection.executemany("INSERT OR IGNORE INTO splits VALUES (?, ?)", rows)
    return {samples[i].id: Placement(chosen[i], number) for number, unit in enumerate(units) for i in unit}


def _shortest(counts: Counter[Split], size: int) -> Split:
    return min(SHARES, key=lambda split: (counts[split] + size / 2) / SHARES[split])


def _units(samples: Sequence[Sample], texts: Sequence[str]) -> list[list[int]]:
    """Row numbers, joined wherever samples share their text or their group."""
    root = list(range(len(samples)))

    def find(row: int) -> int:
        while root[row] != row:
            root[row] = row = root[root[row]]
        return row

    first: dict[str, int] = {}
    for row, sample in enumerate(samples):
        for link in (texts[row], *([f"group:{sample.group}"] if sample.group else [])):
            root[find(row)] = find(first.setdefault(link, row))
    units = defaultdict(list)
    for row in range(len(samples)):
        units[find(row)].append(row)
    return list(units.values())
