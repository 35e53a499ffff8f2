"""Which judge to ship, in sentences and tables."""

from calibrator.agreement.choice import IN_THE_RUNNING, cheapest, front_runner, possible_loss
from calibrator.core.choice import FEWEST_TO_CHOOSE, MARGIN, Candidate, Estimated, JudgeChoice, Verdict
from calibrator.core.measurement import POOR_CCC
from calibrator.core.ratings import PANEL, standard_name
from calibrator.core.words import number, plural
from calibrator.present.spending import money
from calibrator.present.tables import Dollars, Figure, Table

_VERDICTS: dict[Verdict, str] = {
    "best": "highest",
    "close": "not clearly worse",
    "unsure": "too few samples to tell",
    "worse": "clearly worse",
    "failing": "fails too often",
    "unmeasured": "not compared",
}


def _standard(choice: JudgeChoice) -> str:
    return "the other judges" if choice.against == "rest" else standard_name(choice.reference)


def _figure(estimated: Estimated | None) -> Figure | None:
    return Figure(estimated.value, estimated.interval) if estimated else None


def _verdict(own: Candidate) -> str:
    return _VERDICTS[own.verdict] + f" on {', '.join(own.worse_on)}" * bool(own.worse_on and len(own.dimensions) > 1)


def judges_table(choice: JudgeChoice) -> Table:
    header = ["Judge", "Agreement", "Behind the highest", "Cost for 1,000", "Verdict"]
    rows = [
        [own.name, _figure(own.agreement), _figure(own.behind), Dollars(own.cost_per_1000), _verdict(own)]
        for own in choice.judges
    ]
    note = (
        f"On {plural(choice.samples, 'held-out sample')} under version {choice.version}. Agreement is CCC for levels "
        "and kappa for labels, averaged over dimensions, with 95% intervals. Gaps are paired, and their intervals "
        "allow for the number of judges. Costs are in US dollars for 1,000 samples."
    )
    title = f"Each judge's agreement with {_standard(choice)}, and its cost"
    return Table("judges", title, header, rows, note).without_empty_columns()


def dimensions_table(choice: JudgeChoice) -> Table:
    names = dict.fromkeys(name for own in choice.judges for name in own.dimensions)
    rows = [
        [name, own.name, figure.n, "CCC" if figure.statistic == "ccc" else "kappa", _figure(figure)]
        for name in names
        for own in choice.judges
        if (figure := own.dimensions.get(name))
    ]
    title = f"Agreement with {_standard(choice)}, by dimension"
    note = "On held-out samples, with 95% intervals. A tie in the panel counts as partly right."
    return Table("dimensions", title, ["Dimension", "Judge", "n", "Statistic", "Agreement"], rows, note)


def worded(choice: JudgeChoice) -> JudgeChoice:
    return choice.model_copy(update={"sentence": _sentence(choice), "notes": _notes(choice)})


def _called(own: Candidate) -> str:
    return "the whole panel" if own.name == PANEL else own.name


def _sentence(choice: JudgeChoice) -> str:
    by_verdict = {own.verdict: own for own in choice.judges}
    if not (best := by_verdict.get("best")):
        if choice.samples:
            return (
                "Two judges are equally near to each other, so that cannot tell which is better. Have people or a "
                "reference model rate some samples, or add a third judge."
            )
        return (
            f"There is too little to compare the judges on. That takes {FEWEST_TO_CHOOSE} independent held-out samples "
            "with varied answers, rated by people, a reference model or other judges. Finish a run, or score more."
        )
    if not (pick := next((own for own in choice.judges if own.name == choice.recommended), None)):
        return _undecided(choice)
    price = "an unknown price" if pick.cost_per_1000 is None else f"{money(pick.cost_per_1000)} for 1,000 samples"
    if pick.behind is None:
        return f"Use {_called(pick)}, at {price}. On these samples it agrees best with {_standard(choice)}."
    return (
        f"Use {_called(pick)}, at {price}. Its agreement with {_standard(choice)} is not clearly worse than that of "
        f"{_called(best)}, and at most {number(-pick.behind.interval[0])} lower."
    )


def _undecided(choice: JudgeChoice) -> str:
    if not (doubted := front_runner(choice.judges)):
        left = [own.name for own in choice.judges if own.verdict in IN_THE_RUNNING and own.name != PANEL]
        return f"Not clearly worse: {', '.join(left)}. Without prices, none is the cheapest."
    safe = cheapest(choice.judges, "best", "close") if doubted.behind else None
    return (
        f"There are too few samples to tell whether {_called(doubted)} would do. It is not clearly worse, but its "
        f"agreement with {_standard(choice)} may be up to {number(possible_loss(doubted, choice.judges))} below the "
        f"best, and a recommendation allows {MARGIN}. More held-out samples would settle it."
    ) + (f" Until then, {_called(safe)} is the safer choice." if safe else "")


def _notes(choice: JudgeChoice) -> list[str]:
    notes = []
    if choice.ratings_unused:
        notes.append(
            f"Too few ratings by {standard_name(choice.reference)} are held out and random, so none is used. Those "
            "that shaped the rubric or seem hand-picked never count, nor do sealed ones before a run has ended."
        )
    if choice.samples and choice.against == "rest":
        notes.append("Agreement with other judges is not accuracy: the one that stands apart may be right.")
    if choice.against == "reference":
        notes.append("The reference is a model, not people. A judge that shares its mistakes looks better than it is.")
    if choice.left_out:
        notes.append(f"Not compared, for want of samples or of varied answers: {', '.join(choice.left_out)}.")
    if unpriced := [own.name for own in choice.judges if own.cost_per_1000 is None and own.name != PANEL]:
        notes.append(
            f"The cost of {', '.join(unpriced)} is unknown, so it never counts as the lowest. "
            "A hosted judge needs a `price` and some stored replies."
        )
    pick = next((own for own in choice.judges if own.name == choice.recommended), None)
    if pick and (poor := [name for name, figure in pick.dimensions.items() if figure.value < POOR_CCC]):
        notes.append(f"Even so, the agreement of {_called(pick)} is poor on {', '.join(poor)}.")
    return notes
