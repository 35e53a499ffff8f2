"""Which of a project's samples are work, check and sealed samples."""

from collections.abc import Sequence
from typing import NamedTuple

from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample, Split, fold, text_key
from calibrator.core.strict import digest
from calibrator.project.arrivals import arrivals_of
from calibrator.project.dealing import DRAWN, SHARES, Placement, place_samples
from calibrator.project.inputs import Inputs
from calibrator.project.people import People


class _Dealt(NamedTuple):
    people: People
    placements: dict[str, Placement]
    subset: list[Sample]


class Splits:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._settings = inputs.settings
        self._store = inputs.store
        self._dealt: _Dealt | None = None

    @property
    def placements(self) -> dict[str, Placement]:
        """Of every sample, those outside the subset too."""
        return self._deal().placements

    @property
    def subset(self) -> list[Sample]:
        """The samples that are in a split, in the file's order."""
        return self._deal().subset if self._exceeds_limit else self._inputs.samples

    @property
    def _exceeds_limit(self) -> bool:
        return len(self._inputs.samples) > self._settings.samples.limit

    @property
    def subset_hash(self) -> str:
        subset, whole = self.subset, self._inputs.samples_hash
        return whole if len(subset) == len(self._inputs.samples) else digest([whole, sorted(s.id for s in subset)])

    def _deal(self) -> _Dealt:
        """Again only when someone has rated a sample outside the subset, which then joins it."""
        people, dealt = self._inputs.people, self._dealt
        if dealt and dealt.people is people:
            return dealt
        rated = people.rated_ids
        # Whatever learns from ratings asks for a split first.
        arrivals_of(self._store, rated)
        if dealt and all(dealt.placements[id_].split for id_ in rated if id_ in dealt.placements):
            placements = dealt.placements
        else:
            anchors = [anchor.text for d in self._store.history.version().rubric.dimensions for anchor in d.anchors]
            seed, limit, fixed = (
                self._settings.seed,
                self._settings.samples.limit,
                self._store.history.has_used_the_split(),
            )
            placements = place_samples(self._store, self._inputs.samples, seed, anchors, fixed, limit, rated)
        self._dealt = _Dealt(
            people, placements, [sample for sample in self._inputs.samples if placements[sample.id].split]
        )
        return self._dealt

    def units(self, samples: Sequence[Sample]) -> list[int]:
        """Equal for samples that are resampled together."""
        placements = self.placements
        return [placements[sample.id].unit for sample in samples]

    def unsealed(self) -> list[Sample]:
        """All but the sealed samples and their copies outside the subset."""
        placements = self.placements
        sealed = {place.unit for place in placements.values() if place.split == "sealed"}
        hidden = {Placement(split, unit) for unit in sealed for split in ("sealed", None)}
        return [sample for sample in self._inputs.samples if placements[sample.id] not in hidden]

    @property
    def usable(self) -> list[Sample]:
        """When people are the target, a sample that none of them rated is not worth a call."""
        if self._settings.target == "judges":
            return self.subset
        rated = self._inputs.people.rated_ids
        return [sample for sample in self.subset if sample.id in rated]

    def of(self, split: Split | None, *rubrics: Rubric) -> list[Sample]:
        """In seeded order. Left out is any sample, with its copies and its group, whose answer an anchor
        of `rubrics` gives away, or that a later change tied to a more exposed split. None gives those in no split."""
        return self._among(self.usable if split else self._inputs.samples, split, rubrics)

    def all_of(self, split: Split, *rubrics: Rubric) -> list[Sample]:
        """The same, whether or not they are worth a call."""
        return self._among(self.subset, split, rubrics)

    def _among(self, samples: Sequence[Sample], split: Split | None, rubrics: Sequence[Rubric]) -> list[Sample]:
        placements, order = self.placements, [*SHARES, None]
        exposed = {p.unit for p in placements.values() if p.split and order.index(p.split) < order.index(split)}
        members = [s for s in samples if placements[s.id].split == split]
        if anchors := {anchor for rubric in rubrics for d in rubric.dimensions for anchor in d.anchors}:
            ids, texts = {anchor.sample for anchor in anchors}, {fold(anchor.text) for anchor in anchors}
            exposed |= {placements[s.id].unit for s in members if s.id in ids or _is_among(fold(s.text), texts)}
            exposed |= {placements[id_].unit for id_ in placements.keys() & ids if id_ and not placements[id_].split}
        kept = [sample for sample in members if placements[sample.id].unit not in exposed]
        return sorted(kept, key=lambda sample: (placements[sample.id].unit, sample.id))

    def spare(self, *rubrics: Rubric) -> list[Sample]:
        """Unused samples for a trial's second look: as many as the check split has, or none if there are not half
        as many. They come from the end of the order, which a higher limit reaches last."""
        count = len(self.of("check"))
        unused = self.of(None, *rubrics) if count and self._settings.target == "judges" else []
        return unused[-count:] if 2 * len(unused) >= count else []

    def keep_unsealed(self, samples: Sequence[Sample]) -> None:
        self._store.splits.add((DRAWN + text_key(sample.text), "check") for sample in samples)

    def sealed_texts(self) -> set[str]:
        """Keys of the texts that are sealed or ever were. The split is made first, if there is none yet."""
        self._deal()
        return {key for key, split in self._store.splits.all().items() if split == "sealed" and key.startswith("text:")}


def _is_among(text: str, anchors: set[str]) -> bool:
    """An anchor is often one column of a sample, or a good part of its text."""
    return any(len(text) <= 3 * len(anchor) and anchor in text for anchor in anchors)
