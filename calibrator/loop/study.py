"""A project as the loop sees it: its settings, its split samples, its judges and its store."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibrator.computed import Computed
from calibrator.errors import CalibratorError
from calibrator.judges.asking import Asker
from calibrator.judges.backend import Backend
from calibrator.judges.caller import Caller
from calibrator.judges.identity import one_model_twice
from calibrator.judges.keys import Keys
from calibrator.judges.panel import Job, Panel
from calibrator.judges.prompts import describe
from calibrator.listener import Listener
from calibrator.loop.computing import COMPUTED, Computer
from calibrator.loop.observed import Observed
from calibrator.model import digest
from calibrator.project import SETTINGS_FILE, Judge, Settings
from calibrator.ratings import Ratings, Scores, Verdict
from calibrator.records import JudgeTest, Run, Version
from calibrator.rubric import Dimension, Rubric
from calibrator.samples import Sample, is_numbered_by_row, iter_samples, load_samples
from calibrator.scale import Scale
from calibrator.store.database import Database
from calibrator.store.encodings import check_read_as_before
from calibrator.store.history import History
from calibrator.store.people import HumanRating, People, last_rating_id, ratings_in_file, stored_ratings
from calibrator.store.replies import Frame, Request
from calibrator.store.splits import SHARES, Placement, Split, fold, place_samples, sealed_texts

_PACE = {"max_rounds", "patience"}


class _Dealt(NamedTuple):
    people: People | None
    placements: dict[str, Placement]
    subset: list[Sample]


class Study:
    _dealt: _Dealt | None = None

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        database: Database,
        listener: Listener,
        backends: Mapping[str, Backend],
    ) -> None:
        self.folder = folder
        self.settings = settings
        self.database = database
        self.listener = listener
        self.history = History(database)
        keys = Keys(folder)
        self.caller = Caller(settings, database, keys, listener, backends)
        self.asker = Asker(self.caller)
        judges = [
            keys.resolve(j).model_copy(update={"replicates": j.replicates or settings.replicates})
            for j in settings.judges
        ]
        self.panel = Panel(judges, settings.calls == "joint", self.asker)
        self.computer = Computer(folder, settings, database, self.caller, listener)
        self._people: tuple[int, People] | None = None
        self.proposer = settings.writer and keys.resolve(settings.writer)

    @cached_property
    def samples(self) -> list[Sample]:
        check_read_as_before(self.database, self.settings.samples, self.folder)
        return load_samples(self.settings.samples, self.folder)

    @property
    def placements(self) -> dict[str, Placement]:
        """Of every sample, those outside the subset too."""
        return self._deal().placements

    @property
    def subset(self) -> list[Sample]:
        """The samples that are in a split, in the file's order."""
        return self._deal().subset if self._exceeds_limit else self.samples

    @property
    def _exceeds_limit(self) -> bool:
        return len(self.samples) > self.settings.samples.limit

    def _deal(self) -> _Dealt:
        """Again only when someone has rated a sample outside the subset, which then joins it."""
        people, dealt = self.people if self._exceeds_limit else None, self._dealt
        if dealt and dealt.people is people:
            return dealt
        rated = {rating.sample_id for rating in people.ratings} if people else set()
        if dealt and all(dealt.placements[id_].split for id_ in rated if id_ in dealt.placements):
            placements = dealt.placements
        else:
            anchors = [anchor.text for d in self.history.version().rubric.dimensions for anchor in d.anchors]
            seed, limit, fixed = self.settings.seed, self.settings.samples.limit, self.history.has_used_the_split()
            placements = place_samples(self.database, self.samples, seed, anchors, fixed, limit, rated)
        self._dealt = _Dealt(people, placements, [sample for sample in self.samples if placements[sample.id].split])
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
        return [sample for sample in self.samples if placements[sample.id] not in hidden]

    @cached_property
    def _ratings_in_file(self) -> list[HumanRating]:
        name = self.settings.human_ratings
        return self.ratings_in(self.folder / name) if name else []

    def ratings_in(self, path: Path) -> list[HumanRating]:
        source = self.settings.samples
        if is_numbered_by_row(source, self.folder):
            raise CalibratorError(
                f"{self.folder / source.path} has no column 'id', so the ratings in {path.name} could be matched to "
                f"the wrong samples. Add one, or name the column of ids in {SETTINGS_FILE}, as `id` under `samples`."
            )
        return ratings_in_file(path, [version.rubric for version in self.history.versions()])

    @property
    def people(self) -> People:
        """Read again whenever someone has rated a sample in the app."""
        stamp = last_rating_id(self.database)
        if self._people is None or self._people[0] != stamp:
            ratings = [*self._ratings_in_file, *stored_ratings(self.database, self.samples)]
            self._people = stamp, People(ratings, self.folder / (self.settings.human_ratings or ""))
        return self._people[1]

    @property
    def usable_samples(self) -> list[Sample]:
        """When people are the target, a sample that none of them rated is not worth a call."""
        if self.settings.target == "judges":
            return self.subset
        rated = {rating.sample_id for rating in self.people.ratings}
        return [sample for sample in self.subset if sample.id in rated]

    def split(self, split: Split, *rubrics: Rubric) -> list[Sample]:
        """In seeded order. Left out is any sample, with its copies and its group, whose answer an anchor
        of `rubrics` gives away, or that a later change tied to a more exposed split."""
        placements, order = self.placements, list(SHARES)
        exposed = {p.unit for p in placements.values() if p.split and order.index(p.split) < order.index(split)}
        members = [sample for sample in self.usable_samples if placements[sample.id].split == split]
        if anchors := {anchor for rubric in rubrics for d in rubric.dimensions for anchor in d.anchors}:
            ids, texts = {anchor.sample for anchor in anchors}, {fold(anchor.text) for anchor in anchors}
            exposed |= {placements[s.id].unit for s in members if s.id in ids or _is_among(fold(s.text), texts)}
            exposed |= {placements[id_].unit for id_ in placements.keys() & ids if id_ and not placements[id_].split}
        kept = [sample for sample in members if placements[sample.id].unit not in exposed]
        return sorted(kept, key=lambda sample: (placements[sample.id].unit, sample.id))

    def base_for(self, edited: Rubric) -> Rubric:
        """What a person's edit is tried against. Any command takes in a hand edit of the rubric file, so it may be
        the current version already."""
        current = self.history.version()
        taken_in = current.origin == "file" and current.parent and current.rubric == edited
        return self.history.version(current.parent).rubric if taken_in else current.rubric

    def can_ask(self, rubric: Rubric) -> bool:
        """Whether the samples have every column that it judges statement by statement."""
        try:
            for column in filter(None, (dimension.statements for dimension in rubric.dimensions)):
                self.samples[0].column(column)
        except CalibratorError:
            return False
        return True

    def computed(self, spec: Computed) -> dict[str, Verdict]:
        """By sample id; empty until `compute` or `compute_all` has run."""
        return self.computer.stored(spec, self._samples_hash) or self.computer.stored(spec, self._subset_hash)

    def compute(self, spec: Computed) -> dict[str, Verdict]:
        """For the subset at least."""
        return self.computed(spec) or self.computer.ensure(spec, self._subset_hash, self.subset)

    def compute_all(self, spec: Computed) -> dict[str, Verdict]:
        return self.computer.ensure(spec, self._samples_hash, self.samples)

    def as_judged(self, ratings: Ratings, dimension: Dimension, repeated: Scores | None = None) -> Observed:
        """Row for row as in `ratings`."""
        names, people = self.people.scores(dimension, ratings.samples)
        return Observed(
            scores=ratings.scores(dimension.name),
            raters=self.panel.names,
            samples=ratings.samples,
            units=np.array(self.units(ratings.samples), dtype=np.int64),
            scale=Scale.of(dimension),
            errors=ratings.errors(dimension.name),
            people=people,
            people_names=names,
            repeated=repeated,
            computed={spec.name: self.computed(spec) for spec in self.history.version().rubric.computed},
        )

    def observe(self, ratings: Ratings, dimension: Dimension, repeated: Scores | None = None) -> Observed:
        """As the loop's target sees them."""
        observed = self.as_judged(ratings, dimension, repeated)
        return observed.aim_at_people() if self.settings.target == "humans" else observed

    def observe_all(self, ratings: Ratings, rubric: Rubric) -> dict[str, Observed]:
        return {name: self.observe(ratings, rubric.dimension(name)) for name in ratings.verdicts}

    @cached_property
    def panel_hash(self) -> str:
        return digest(
            [self.settings.calls, *sorted(digest([judge.identity, judge.replicates]) for judge in self.panel.judges)]
        )

    @cached_property
    def _samples_hash(self) -> str:
        return digest(sorted(digest([s.id, s.text, dict(s.attributes), s.group]) for s in self.samples))

    @property
    def _subset_hash(self) -> str:
        subset = self.subset
        if len(subset) == len(self.samples):
            return self._samples_hash
        return digest([self._samples_hash, sorted(sample.id for sample in subset)])

    @property
    def evidence_hash(self) -> str:
        goals = self.settings.model_dump(include={"stop", "diagnosis", "seed", "target"}, exclude={"stop": _PACE})
        return digest([self.panel_hash, self.panel.names, self._subset_hash, goals, self.people.content_hash])

    @property
    def rules_hash(self) -> str:
        rules = self.settings.model_dump(include={"stop": _PACE, "edits": True})
        return digest([rules, self.proposer and self.proposer.identity])

    def current_run(self) -> Run | None:
        """The latest run, if it still speaks for today's rubric, judges, samples and settings."""
        run = self.history.latest_run()
        if run is None or run.version != self.history.latest_number() or run.evidence_hash != self.evidence_hash:
            return None
        if one_model_twice(self.panel.judges, self.caller.replies):
            return None
        return None if run.sealed and run.rules_hash != self.rules_hash else run

    def stored_ratings(self, version: Version, names: Sequence[str]) -> Ratings:
        """Without the sealed samples, until they have been opened for this version."""
        rubric, run = version.rubric, self.current_run()
        compared = run and run.sealed and version.number == run.sealed.first_version
        opened = compared or self.history.was_opened(self._look(rubric))
        shown = self.samples if opened else self.unsealed()
        return self.panel.recall(Job(rubric, names, shown)).asked_only()

    def stored_scores(self, version: Version) -> Ratings:
        """Every dimension, the computed ones too."""
        ratings = self.stored_ratings(version, version.rubric.names)
        return ratings.adding({spec.name: self.computed(spec) for spec in version.rubric.computed}, COMPUTED)

    def check_judges_differ(self) -> None:
        if error := one_model_twice(self.panel.judges, self.caller.replies):
            raise CalibratorError(f"{self.folder / SETTINGS_FILE}: {error}")

    def test_judges(self) -> list[JudgeTest]:
        rubric = self.history.version().rubric
        # A stored reply says nothing of today's key or server. Only tests take numbers below zero.
        afresh = -1 - self.caller.replies.last_id()
        job = Job(rubric, rubric.names[:1], (self.split("work") or self.samples)[:1], afresh)
        self.caller.purpose = "tests"
        tests = []
        for judge in self.panel.judges:
            try:
                [[rating]] = Panel([judge], self.panel.joint, self.asker).rate([job], "Testing the judges")
                tests.append(JudgeTest(judge=judge.name, score=rating.score, reason=rating.reason, error=rating.error))
            except CalibratorError as error:
                tests.append(JudgeTest(judge=judge.name, error=str(error)))
        if self.proposer and self.proposer.name not in self.panel.names:
            name = f"{self.proposer.name} (the proposer)"
            try:
                tests.append(JudgeTest(judge=name, error=self.test_proposer(self.proposer, afresh)))
            except CalibratorError as error:
                tests.append(JudgeTest(judge=name, error=str(error)))
        return tests

    def test_proposer(self, proposer: Judge, asking: int = 0) -> str | None:
        """Why it gave no reply, if it gave none."""
        self.caller.purpose = "tests"
        request = Request(Frame(proposer, "Reply with one word."), "Ready?", asking)
        return self.caller.fetch([request], "Testing the proposer")[request].error

    @cached_property
    def _texts_hash(self) -> int:
        """Streamed unless the samples are loaded, so that scoring a large file needs no room for all of it."""
        samples = vars(self).get("samples") or iter_samples(self.settings.samples, self.folder)
        return sum(int(digest(sample.text), 16) for sample in samples)

    def _look(self, rubric: Rubric) -> str:
        """Weights and grades change no rating, so a change to them is no new look. A change of samples is."""
        judged = [(describe(d), d.statements, d.temperature) for d in rubric.dimensions]
        return digest([self.panel_hash, rubric.name, rubric.instructions, judged, self._texts_hash])

    def sealed_texts(self) -> set[str]:
        """Keys of the texts that are sealed or ever were. The split is made first, if there is none yet."""
        return sealed_texts(self.database) if self.placements else set()

    def open_sealed(self, rubric: Rubric, cause: str) -> int:
        return self.history.open_sealed(self._look(rubric), cause)


def _is_among(text: str, anchors: set[str]) -> bool:
    """An anchor is often one column of a sample, or a good part of its text."""
    return any(len(text) <= 3 * len(anchor) and anchor in text for anchor in anchors)
