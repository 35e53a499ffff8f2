"""What the proposer is told about a failing dimension. It sees work samples only, and findings from the check split."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, combinations

import numpy as np

from calibrator.agreement.scores import DimensionScores
from calibrator.core.diff import dimension_changes
from calibrator.core.images import images_in, unseen
from calibrator.core.measurement import DimensionReport
from calibrator.core.ratings import Ratings
from calibrator.core.records import Proposal
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.rulings import Answer
from calibrator.core.sample import Sample
from calibrator.core.words import excerpt, plural
from calibrator.judging.prompts import as_asked, describe, fence
from calibrator.loop.anchors import ENOUGH_RATED_BY_PEOPLE

EXAMPLES = 8
EXAMPLES_WITH_PEOPLE = 12
AGREED_EXAMPLES = 3
PAIRS_TABLED = 3
PAST_EDITS = 8
FURTHER_SAMPLES, FURTHER_CHARACTERS = 16, 3000


@dataclass(frozen=True)
class Brief:
    """What the proposer is told about one failing dimension."""

    rubric: Rubric
    dimension: Dimension
    report: DimensionReport
    work: DimensionScores
    ratings: Ratings
    past: Sequence[Proposal]
    turn: int = 0
    """How many rounds have worked on it before. Each shows other samples."""
    comments: Mapping[str, str] = field(default_factory=dict)
    """People's reasons, by sample id."""
    rulings: Sequence[Answer] = ()
    numbered: bool = False
    """Whether each sample is headed by its row, counted from 1, so that the reply can point to it."""
    kept: Sequence[Proposal] = ()
    """The proposer's rewordings that were approved, the oldest first."""
    owners: Collection[str] = ()
    """Definitions and rules that stay, even if one of those rewordings had them first."""
    unrated: Sequence[Sample] = ()
    """Work samples that people did not rate. Their few may lack whole kinds of sample."""

    @property
    def shown(self) -> list[int]:
        return [row for rows in self._rows() for row in rows]

    @property
    def aims_at_people(self) -> bool:
        return self.work.aimed_at_people or int(np.sum(~np.isnan(self.work.reference))) >= ENOUGH_RATED_BY_PEOPLE

    @cached_property
    def footing(self) -> Dimension:
        """What a rewording adds to. Two sets of steps would contradict each other, so the new replace the old."""
        definition, rules = self.dimension.definition, self.dimension.rules
        for edit in reversed(self.kept) if self.aims_at_people else ():
            added = {edit.after.definition, *edit.after.rules} - {*edit.before.rules, *self.owners}
            definition = edit.before.definition if definition in added else definition
            rules = tuple(rule for rule in rules if rule not in added)
        return self.dimension.edited(definition=definition, rules=rules)

    @cached_property
    def _scored(self) -> DimensionScores:
        """An alignment would hide how the judges misread people's levels, which is the best clue to better wording."""
        return self.work.as_given() if self.aims_at_people else self.work

    def render(self) -> str:
        split, agreed = self._rows()
        others = [f"{d.name}: {d.definition}" for d in self.rubric.dimensions if d.name != self.dimension.name]
        sections = {
            "Rubric": [self.rubric.instructions, describe(self.dimension)],
            "What earlier edits added, which a new clarification and rules replace": self._replaced(),
            "Other dimensions, which this one must not repeat": others,
            "The owner's rulings, which outrank every score": [self._ruling(answer) for answer in self.rulings],
            "Findings": [*(finding.sentence for finding in self.report.findings), *self._use_of_the_scale()],
            "Who gave what": self._confusion(),
            "Samples that the raters split on": [self._example(row) for row in split],
            "Samples that they agree on": [self._example(row) for row in agreed],
            "Further samples, to show the kinds that occur": self._further({*split, *agreed}),
            "Edits that were not kept; do not repeat them": [_past(p) for p in self.past[-PAST_EDITS:]],
        }
        return "\n\n".join(
            f"# {title}\n" + "\n".join(filter(None, lines)) for title, lines in sections.items() if lines
        )

    def _replaced(self) -> list[str]:
        added = self.dimension.definition.removeprefix(self.footing.definition).strip()
        return [added] * bool(added) + [rule for rule in self.dimension.rules if rule not in self.footing.rules]

    def _further(self, shown: set[int]) -> list[str]:
        ids, unrated = {self.work.samples[row].id for row in shown}, self.unrated if self.aims_at_people else ()
        others = [sample for sample in unrated if sample.id not in ids and not images_in(sample.text)]
        start = self.turn * FURTHER_SAMPLES % max(len(others), 1)
        texts = [self._shown(sample) for sample in (others[start:] + others[:start])[:FURTHER_SAMPLES]]
        lengths = accumulate(map(len, texts))
        return [fence(text) for text, length in zip(texts, lengths, strict=True) if length <= FURTHER_CHARACTERS]

    def _use_of_the_scale(self) -> list[str]:
        people, work = self.report.people, self._scored
        rated = ~np.isnan(work.reference + work.judge_scores.sum(axis=1))
        # The report's biases are of aligned scores, and would contradict the judges' own in the samples.
        if self.aims_at_people and (work.is_numeric or self.work.own is not None) and rated.any():
            given = {"People": work.reference[rated]} | dict(zip(work.judges, work.scores[rated].T, strict=False))
            return [
                f"People's scores are the standard. On the {plural(int(rated.sum()), 'sample')} that they rated:",
                *(
                    f"{who} gave {_short(x.min())} to {_short(x.max())}, with mean {x.mean():.2f}."
                    for who, x in given.items()
                ),
            ]
        pairs = {(p.a, p.b): p for p in (*self.report.agreement.pairs, *(people.judges if people else ()))}
        biases = [
            f"{pair.a} scores {abs(pair.bias):.2f} {'above' if pair.bias > 0 else 'below'} {pair.b} on average."
            for pair in pairs.values()
            if pair.bias
        ]
        if people:
            furthest = max(
                people.judges,
                key=lambda judge: 1 - (judge.agreed or 0) if judge.mad is None and judge.n else judge.mad or 0,
            )
            biases.append(f"People's scores are the standard. {furthest.a} is furthest from them.")
        if work.own is not None:
            biases.append("Scores are already rescaled to one standard, so only the order of samples is left to mend.")
        return biases

    def _confusion(self) -> list[str]:
        work = self._scored
        columns = dict(zip(work.judges, work.answers.T, strict=False)) | {work.standard: work.reference_answers}
        lines = []
        for a, b in list(combinations(columns, 2))[-PAIRS_TABLED:]:
            counts, labels = work.confusion(columns[a], columns[b])
            cells = [f"{labels[row]}/{labels[column]}: {counts[row, column]}" for row, column in np.argwhere(counts)]
            lines += [f"Level from {a}/from {b}, and samples. {', '.join(cells)}"] * bool(cells)
        return lines

    def _rows(self) -> tuple[list[int], list[int]]:
        """Those that people rated teach most, then those of a blamed subgroup, then the widest gaps."""
        work, count = self._scored, EXAMPLES_WITH_PEOPLE if self.aims_at_people else EXAMPLES
        gaps = work.scale.gaps(np.column_stack([work.answers, work.reference_answers]))
        blamed = {sample for finding in self.report.findings for sample in finding.samples}
        rows = np.flatnonzero(~np.isnan(work.answers.sum(axis=1))).tolist()
        agreed = [row for row in rows if gaps[row] <= work.span / 8]
        # Collapsed judges split on nothing, and the proposer still needs to see samples.
        split = [row for row in rows if row not in agreed] or rows
        unrated = np.isnan(work.reference_answers)
        split.sort(key=lambda row: (unrated[row], work.samples[row].id not in blamed, -gaps[row]))
        start = self.turn * count % max(len(split), 1)
        split = (split[start:] + split[:start])[:count]
        agreed = sorted(set(agreed) - set(split), key=lambda row: work.answers[row].mean())
        agreed = [row for row in agreed if not unrated[row]] or agreed
        spread = np.linspace(0, len(agreed) - 1, min(AGREED_EXAMPLES, len(agreed))).round().astype(int)
        # In people's order, it is plainest what their scores follow.
        split.sort(key=lambda row: (unrated[row], np.nan_to_num(work.reference_answers[row])))
        return split, [agreed[place] for place in spread]

    def _example(self, row: int) -> str:
        position = self.ratings.samples.index(self.work.samples[row])
        outcomes = {rater: column[position] for rater, column in self.ratings.outcomes[self.dimension.name].items()}
        lines = [
            f"{rater} gave {self._answer(answer)}. {excerpt(v.reason, 400)}"
            for (rater, v), answer in zip(outcomes.items(), self._scored.answers[row], strict=False)
        ]
        if not np.isnan(reference := self.work.reference_answers[row]):
            comment = excerpt(self.comments.get(self.work.samples[row].id, ""), 600)
            lines.append(f"People gave {self._answer(reference)}. {comment}".rstrip())
        title = f"Sample {row + 1}" if self.numbered else "Sample"
        return f"{title}:\n{fence(self._shown(self.work.samples[row]))}\nScores:\n" + fence("\n".join(lines))

    def _shown(self, sample: Sample) -> str:
        return sample.showing(self.dimension.sees).shortened()

    def _answer(self, answer: float) -> str:
        return self.work.scale.label(answer) if self.dimension.categories or np.isinf(answer) else f"{answer:.3g}"

    def _ruling(self, answer: Answer) -> str:
        if answer.question:
            return f"A question, and the answer:\n{fence(answer.rule)}"
        sample = next(sample for sample in self.ratings.samples if sample.id == answer.sample_id)
        why = f"\nBecause:\n{fence(answer.reason)}" if answer.reason else ""
        return f"This is {as_asked(answer.score or 0, self.dimension)}:\n{fence(self._shown(sample))}{why}"


def _past(proposal: Proposal) -> str:
    changes = dimension_changes(proposal.before, proposal.after)
    edit = "\n".join(f"{change.place}: {excerpt(unseen(change.after), 300)}" for change in changes)
    if proposal.decision and proposal.decision.by_person:
        return f"{fence(edit)}\nThe rubric's owner rejected this: {proposal.decision.reason or 'no reason given'}"
    return f"{fence(edit)}\nThis did not raise agreement."


def _short(score: float) -> str:
    return f"{score:.2g}" if abs(score) < 10 else f"{score:.0f}"
