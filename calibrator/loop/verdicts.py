"""Whether an edit helped: its gain in concordance, and the guards against gains that are not real."""

from statistics import fmean

import numpy as np

from calibrator.agreement.accuracy import chance_of_catching_more, gain_with_people
from calibrator.agreement.scores import DimensionScores
from calibrator.agreement.thresholds import at_least
from calibrator.core.measurement import gap_between
from calibrator.core.records import Move, Predicted, Trial, TrialVerdict
from calibrator.core.settings import Rules
from calibrator.core.words import number
from calibrator.loop.overlap import MIN_SHARED
from calibrator.stats.agreement import Agreement
from calibrator.stats.alignment import FEWEST_SAMPLES
from calibrator.stats.arrays import NOISE
from calibrator.stats.bootstrap import MIN_UNITS
from calibrator.stats.gain import Gain, mean_ccc
from calibrator.stats.moments import MIN_CORRELATED
from calibrator.stats.nominal import mean_kappa

FALSE_GAIN_RATE = 0.05
"""The accepted chance that a round calls a useless edit better."""
PROMISING_CHANCE = 0.88
LEAST_PROMISING_GAIN = 0.02
"""Keeping an idle edit costs a few tokens, and missing a real one costs more. So a probable gain may be kept."""
DOUBTFUL_CHANCE = 0.2
"""An edit is not better, however much more the judges agree, if its gain with people is this unlikely."""
EVEN_CHANCE = 0.5
"""An edit that is only promising must not even lean away from people. Judges can agree more by erring alike."""
RATED_WORTH_THE_JUDGES = 5
"""In a heat, so many of people's ratings count as much as the judges' agreement with each other."""
MIN_MEANING_KEPT = 0.6
MIN_SPREAD_KEPT = 0.8
MIN_SPREAD_KEPT_IN_A_HEAT = 0.7
"""Looser, because a heat's few samples measure the spread roughly."""
CHANCE_FAILURES = 0.02
MOST_EXCUSED = 0.15
"""Judges would agree more if an edit let them call the hard samples "not applicable"."""
MOVES_SHOWN = 10


def standing(before: DimensionScores, after: DimensionScores) -> tuple[bool, float]:
    """A candidate's place in a heat; higher is better. One that a guard would block comes last."""
    with_people = gain_with_people(before, after, FALSE_GAIN_RATE, 0)
    concordance, nearness = after.objective(), with_people.after if with_people else None
    if after.own is not None and after.is_numeric:
        rated = after.aim_at_people()
        concordance = _once_aligned(after)
        # Judges that take up people's scale unaided have understood the wording, which a few ratings show best.
        signs = (_once_aligned(rated), rated.as_given().objective()) if len(rated.samples) >= FEWEST_SAMPLES else ()
        nearness = fmean(known) if (known := [sign for sign in signs if sign is not None]) else None
    if concordance is not None and with_people and nearness is not None:
        concordance += with_people.n / (with_people.n + RATED_WORTH_THE_JUDGES) * (nearness - concordance)
    drift = _drift_from_people(after, with_people)
    return not (drift or _guard(before, after, in_heat=True)), -1 if concordance is None else concordance


def _once_aligned(observed: DimensionScores) -> float | None:
    """The objective that exact lines would reach, which is the correlation. A heat is too short to fit good ones."""
    scores = observed.as_given().scores
    scores = scores[~np.isnan(scores).any(axis=1)]
    if len(scores) < MIN_CORRELATED or scores.std(axis=0).min() <= NOISE:
        return None
    return mean_ccc((scores - scores.mean(axis=0)) / scores.std(axis=0), observed.pairs)


def judge_edit(
    before: DimensionScores | None,
    after: DimensionScores,
    candidates: int,
    rules: Rules,
    wider: tuple[DimensionScores, DimensionScores] | None = None,
    looks: int = 1,
    predicted: Predicted | None = None,
) -> Trial:
    """`candidates` is how many edits were compared on these same samples. `wider` holds them and further ones that
    had no say in the edit's choice, which may show it to be promising, but never better."""
    # Even a lone edit gets half the rate. Edits are tried when a version measures badly, which is partly bad luck,
    # and near a threshold that nearly doubles the chance that a useless one looks better.
    tail, seed = FALSE_GAIN_RATE / max(2, candidates) / looks, rules.seed
    trial = Trial(
        verdict="inconclusive",
        sentence="The dimension is new, so there is nothing to compare it with.",
        gain=Gain(n=len(after.samples), after=after.objective()),
        confidence=1 - 2 * tail,
        candidates=candidates,
        looks=looks,
        predicted=predicted,
        raters=list(after.raters),
        reference=after.reference_model,
        before=before and before.agreement(seed),
        after=after.agreement(seed),
        with_people=before and gain_with_people(before, after, FALSE_GAIN_RATE, seed),
        moved=_moves(before, after) if before else [],
        correlation=rules.stop.correlation,
        kind=after.scale.kind,
        statistic=after.statistic,
        applies=(_on_applying(before, seed), _on_applying(after, seed)),
    )
    if before is None:
        return trial
    with_people, trial.gain = trial.with_people, after.gain_from(before, seed, tail)
    trial.own_gain = None if after.own is None else after.as_given().gain_from(before.as_given(), seed, tail)
    both = ~np.isnan(before.answers + after.answers).any(axis=1)
    was, now = (side.splits(rules.diagnosis.divergent_gap(side.span))[both] for side in (before, after))
    trial.fixed, trial.broke = int(np.sum(was & ~now)), int(np.sum(now & ~was))
    objection = _guard(before, after, in_heat=False) or _drift_from_people(after, with_people)
    trial.verdict, trial.sentence = ("blocked", objection) if objection else _read_gain(trial.gain)
    if not objection and trial.gain.low is None:
        trial.sentence = _why_too_few(before, after)
    if trial.verdict == "inconclusive" and (
        promise := _promise(*(wider or (before, after)), predicted, candidates * looks, seed)
    ):
        trial.verdict, trial.sentence = "promising", promise
    if trial.verdict == "better" and is_unlikely(with_people, DOUBTFUL_CHANCE):
        trial.verdict = "inconclusive"
        trial.sentence = f"The judges agree more with each other, but probably less with {after.standard}."
    count = _fewest_shared(before, after) if trial.is_worth_keeping else len(after.samples)
    if not at_least(count, rules.stop.min_coverage * len(after.samples)):
        cause = next((f" ({error.rstrip('.')})" for error in (*after.errors, *before.errors)), "")
        trial.sentence = f"Only {count} of {len(after.samples)} samples were scored both times{cause}, too few to tell."
        trial.verdict = "inconclusive"
    return trial


def _on_applying(observed: DimensionScores | None, seed: int) -> Agreement | None:
    applying = observed.applicability() if observed else None
    return applying.agreement(seed) if applying else None


def _promise(
    before: DimensionScores, after: DimensionScores, predicted: Predicted | None, candidates: int, seed: int
) -> str | None:
    """The sentence gives its figures, which may be of other samples or scores than the trial's own."""
    gain, with_people = after.gain_from(before, seed), gain_with_people(before, after, FALSE_GAIN_RATE, seed)
    if with_people and after.scale.kind == "pass_fail" and before.is_numeric and after.is_numeric:
        # Passes are the commoner answer, and chance false alarms among them blur what an edit did to the failures.
        with_people.chance = chance_of_catching_more(before, after, seed)

    def is_probable(change: Gain | None) -> bool:
        needed = 1 - (1 - PROMISING_CHANCE) / candidates
        return change is not None and (change.chance or 0) >= needed and (change.gain or 0) >= LEAST_PROMISING_GAIN

    def figures(change: Gain, samples: str = "rated samples") -> str:
        return f"({number(change.before)} → {number(change.after)} on {change.n} {samples})"

    if with_people and is_probable(with_people):
        return f"Agreement with {after.standard} probably rises {figures(with_people)}, but it is not proven."
    if predicted and is_probable(predicted.gain) and not is_unlikely(with_people, DOUBTFUL_CHANCE):
        return (
            f"The proposer predicted what {after.standard} would give, and agreement with that probably rises "
            f"{figures(predicted.gain, 'samples')}, but it is not proven. On {predicted.lead.n} rated samples, its "
            f"predictions agree with {after.standard} at {number(predicted.lead.after)}, and the judges' mean at "
            f"{number(predicted.lead.before)}."
        )
    if is_unlikely(with_people, EVEN_CHANCE):
        return None
    if is_probable(gain):
        return f"Agreement probably rises {figures(gain, 'samples')}, but it is not proven."
    # Few ratings cannot show a better order, but they can show wording that does the alignment's work, and travels.
    own = None if after.own is None else gain_with_people(before.as_given(), after.as_given(), FALSE_GAIN_RATE, seed)
    if own and is_probable(own):
        return (
            f"The judges' own scores probably agree more with {after.standard} {figures(own)}. "
            "Their aligned scores, which are the ones used, show no clear change."
        )
    return None


def is_unlikely(gain: Gain | None, chance: float) -> bool:
    return gain is not None and gain.chance is not None and gain.chance < chance


def net_of_alignment(trial: Trial, before: DimensionScores, after: DimensionScores, seed: int) -> Trial:
    """For a gain in unaligned scores. `before` and `after` are the same scores, aligned."""
    if _read_gain(after.gain_from(before, seed, FALSE_GAIN_RATE))[0] != "worse":
        return trial
    sentence = "It brings the scores closer by upsetting their order. An alignment does more, and costs nothing."
    return trial.model_copy(update={"verdict": "worse", "sentence": sentence})


def swaps(before: DimensionScores, after: DimensionScores) -> str | None:
    """Whether the judges now agree on something else. Allowing for their noise, the same thing would correlate at 1."""
    with_people = gain_with_people(before, after, FALSE_GAIN_RATE, seed=0)
    rows = ~np.isnan(before.judge_scores + after.judge_scores).any(axis=1)
    count = len(after.judges)
    if count < 2 or rows.sum() < MIN_UNITS or (with_people and (with_people.chance or 0) > 0.5):
        return None
    scores = np.column_stack([before.judge_scores, after.judge_scores])[rows]
    if after.scale.kind == "categories":
        r = np.array([[mean_kappa(scores, [(a, b)]) for b in range(2 * count)] for a in range(2 * count)])
    else:
        with np.errstate(invalid="ignore", divide="ignore"):
            r = np.nan_to_num(np.atleast_2d(np.corrcoef(scores.T)))
    others = ~np.eye(count, dtype=bool)
    old, new, across = (block[others].mean() for block in (r[:count, :count], r[count:, count:], r[:count, count:]))
    if min(old, new) < MIN_SHARED or across >= MIN_MEANING_KEPT * np.sqrt(old * new):
        return None
    return "It changes what the judges rate: their new scores have little to do with what they agreed on before."


def _fewest_shared(before: DimensionScores, after: DimensionScores) -> int:
    rated = ~np.isnan(before.answers + after.answers)
    return min(int((rated[:, a] & rated[:, b]).sum()) for a, b in after.pairs)


def _why_too_few(before: DimensionScores, after: DimensionScores) -> str:
    shared, count = _fewest_shared(before, after), len(after.samples)
    if shared >= MIN_UNITS:
        return (
            f"Too few of the {count} samples are independent to tell, since near copies and samples of one group "
            "count as one. Add samples of other kinds or groups."
        )
    if shared < count:
        return f"Only {shared} of {count} samples were scored both times, too few to tell."
    return f"It takes {MIN_UNITS} samples to tell, and the trial has {count}. Add more samples."


def _drift_from_people(after: DimensionScores, gain: Gain | None) -> str | None:
    """Where agreement with people is the objective, a fall in it is simply `worse`."""
    if after.aimed_at_people or gain is None or gain.high is None or gain.high >= 0:
        return None
    fall = -(gain.gain or 0)
    return f"It moves the judges away from {after.standard}: that agreement ({after.statistic}) falls by {fall:.2f}."


def _read_gain(gain: Gain) -> tuple[TrialVerdict, str]:
    if gain.low is not None and gain.low > 0:
        return "better", "Agreement rises, by more than chance would give."
    if gain.high is not None and gain.high < 0:
        return "worse", "Agreement falls, by more than chance would give."
    return "inconclusive", "The change is within what chance would give."


def _guard(before: DimensionScores, after: DimensionScores, in_heat: bool) -> str | None:
    """Why the edit must be blocked, if it must."""
    complete_before, complete_after = (~np.isnan(o.answers).any(axis=1) for o in (before, after))
    lost = int(complete_before.sum() - complete_after.sum())
    if lost > max(1, CHANCE_FAILURES * len(after.samples)):
        cause = f" ({after.errors[0].rstrip('.')})" if after.errors else ""
        return f"Ratings fail on {lost} more of the {len(after.samples)} samples{cause}."
    scored = ~np.isnan(before.scores).any(axis=1)
    excused = int(np.sum(scored & np.isinf(after.answers).any(axis=1) & ~np.isinf(after.reference_answers)))
    # Where the dimension has only just gained that answer, using it is the edit's purpose.
    if before.inapplicable is not None and excused > max(2, MOST_EXCUSED * scored.sum()):
        return f"It has judges answer “not applicable” on {excused} of the {scored.sum()} samples that they all scored."
    both = scored & ~np.isnan(after.scores).any(axis=1)
    if both.sum() < 3:
        return None
    old, new = (o.scale.spread(o.as_given().judge_scores[both]) for o in (before, after))
    rated, needed = both & ~np.isnan(after.reference), old
    min_spread_kept = MIN_SPREAD_KEPT_IN_A_HEAT if in_heat else MIN_SPREAD_KEPT
    # Coming down to people's own spread is not flattening. A few ratings may be alike by chance, so they excuse less.
    if after.aimed_at_people:
        needed = min(old, after.scale.spread(after.reference[rated, None]))
    elif rated.sum() >= FEWEST_SAMPLES and (peoples := after.scale.spread(after.reference[rated, None])) > NOISE:
        # An alignment may restore the spread, and their ratings show whether the order has survived. A heat is too
        # short to fit one well, so only the trial checks that it did.
        was, now = (o.scale.spread(o.judge_scores[both]) for o in (before, after))
        restored = after.own is not None and rated.sum() >= MIN_UNITS and (in_heat or now >= MIN_SPREAD_KEPT * was)
        needed = old / 2 if restored else min(old, max(peoples, old / 2))
    if new < min_spread_kept * needed:
        return (
            f"It flattens the scores: their spread shrinks by {1 - new / old:.0%}, "
            "so the judges would tell samples apart less well."
        )
    return None


def _moves(before: DimensionScores, after: DimensionScores) -> list[Move]:
    """The samples whose scores changed most, for better or worse."""
    change = np.nansum(np.abs(after.scores - before.scores), axis=1)
    if not (before.is_numeric and after.is_numeric):
        answers = (zip(before.written(row), after.written(row), strict=True) for row in range(len(change)))
        change = np.array([sum(gap_between(*pair, after.span) for pair in own if None not in pair) for own in answers])
    rows = [row for row in np.argsort(-change, kind="stable")[:MOVES_SHOWN] if change[row] >= after.span / 40]
    return [
        Move(
            sample_id=after.samples[row].id,
            before=before.written(row),
            after=after.written(row),
        )
        for row in rows
    ]
