"""How a run ended, and what may be claimed. The terminal, the app and the report all show this one conclusion."""

from collections.abc import Sequence
from typing import NamedTuple

from calibrator.core.errors import Remedy
from calibrator.core.measurement import AgainstPeople, DimensionReport
from calibrator.core.records import Run, Sealed
from calibrator.core.settings import Stop
from calibrator.core.words import plural
from calibrator.present import goals, wording
from calibrator.present.markup import Tone

_CHANGES = {
    "improved": "Agreement improved on {}.",
    "worse": "Agreement got worse on {}.",
    "no clear change": "No change beyond chance was shown on {}.",
    "unchanged": "Agreement is unchanged on {}.",
    "new": "There is no earlier figure for {}.",
}


class Conclusion(NamedTuple):
    tone: Tone
    title: str
    sentence: str
    remedy: Remedy | None = None
    details: Sequence[str] = ()
    """Empty until a run has ended with sealed figures that speak for the project."""


def conclude(run: Run | None, stop: Stop, ran_before: bool = False) -> Conclusion:
    """`run` is the one that speaks for the project as it is now, if any does."""
    if run is None:
        if not ran_before:
            why = "A run has the judges score your samples, and shows where they split and what might mend it."
            return Conclusion("info", "The rubric has not been measured yet", why)
        why = "The rubric, judges, samples, ratings, rulings or settings have changed since."
        return Conclusion("info", "The last run is out of date", f"{why} Stored replies that still apply are reused.")
    if run.status == "budget":
        return Conclusion("warn", "The budget was reached", f"Stopped at version {run.version}.", Remedy.RAISE_BUDGET)
    if run.unanswered:
        why = f"Stopped at version {run.version}: too many ratings failed to judge the rubric. Mend the cause."
        return Conclusion("warn", "The run is not finished", why, Remedy.RESUME)
    if run.sealed is None:
        waits = run.status == "awaiting_review"
        why = "Proposals are waiting for your review." if waits else "Nothing is paid for twice when it resumes."
        return Conclusion("info", "The run is not finished", why)
    sealed = run.sealed
    changes = {name: wording.sealed_change(sealed, name) for name in sealed.after.dimensions}
    unsure = [name for name, own in sealed.after.dimensions.items() if own.passed and not _surely_passes(own, stop)]
    details = [
        _changes(run, changes),
        _standing(sealed, unsure),
        _people(sealed, run.standard),
        wording.openings(sealed),
        *filter(None, [wording.carried(run)]),
    ]
    return _ending(run, sealed, set(changes.values()), bool(unsure))._replace(details=details)


def _ending(run: Run, sealed: Sealed, changes: set[str], unsure: bool) -> Conclusion:
    version = f"Version {run.version}"
    if sealed.after.passed and (far := sealed.far_from_people):
        figures = "; ".join(f"{name}: {_far(row)}" for name, row in far.items())
        why = (
            f"{version} is not calibrated: the judges agree with each other, but plainly not with {run.standard} "
            f"({figures}). Check that {run.standard} used the rubric's scale, then make those ratings the target."
        )
        return Conclusion("warn", f"The judges agree, but not with {run.standard}", why)
    if run.status == "unconfirmed":
        why = (
            f"{version} met the thresholds on the check samples, but not on the sealed ones. "
            "More samples would settle it."
        )
        return Conclusion("warn", "Close, but not confirmed", why)
    if run.status == "converged":
        if not all(report.passed or report.set_aside for report in sealed.after.dimensions.values()):
            why = f"{version} meets only the looser “either” rule, on the sealed samples too."
            return Conclusion("warn", "Only some of the goals are met", why)
        why = f"{version} meets the thresholds on the check samples and on the sealed ones."
        if aligned := any(report.own for report in sealed.after.dimensions.values()):
            why += " That is with aligned scores, which this project gives and an exported rubric does not."
        if aside := [name for name, report in sealed.after.dimensions.items() if report.set_aside]:
            why += f" That leaves out {', '.join(aside)}, with too little data to tell."
            return Conclusion("warn", "The goals are met wherever there is enough data", why)
        if unsure or "worse" in changes:
            return Conclusion("warn", "The goals are met, but not beyond doubt", why)
        return Conclusion("good", "Your judges are calibrated" if aligned else "Your rubric is calibrated", why)
    better = "improved" in changes and "worse" not in changes
    title = "The judges agree more, but the goals are not met yet" if better else "The goals are not met"
    limited = run.status == "max_rounds"
    why = (
        f"Stopped at version {run.version}: {'the round limit was reached' if limited else 'no further edit was kept'}."
    )
    if sealed.after.passed:
        title = "The goals are met on the sealed samples, but not on the check samples"
    return Conclusion("warn", title, why, Remedy.MORE_ROUNDS if limited else None)


def _far(row: AgainstPeople) -> str:
    shown = ("ccc", "mad") if row.agreed is None else ("kappa", "agreed")
    return ", ".join(f"{goals.NAMES[statistic]} {goals.of_pair(row, statistic).value}" for statistic in shown)


def _surely_passes(report: DimensionReport, stop: Stop) -> bool:
    for pair in report.agreement.pairs:
        # Identical scores have no interval. By the rule of three, under 3 in n would differ, here by half the scale.
        identical = pair.mad == 0 and not pair.intervals.get("mad")
        intervals = pair.intervals | {
            "correlation": pair.intervals.get(stop.correlation, (1, 1) if identical else None)
        }
        intervals |= {"mad": (0, 3 / pair.n * report.span / 2)} if identical else {}
        if not all((ends := intervals.get(goal.statistic)) and all(map(goal.allows, ends)) for goal in report.goals):
            return False
    return True


def _changes(run: Run, changes: dict[str, str]) -> str:
    if run.sealed and run.sealed.first_version == run.measured_version:
        return "No edit changed any rating." if run.carried_from else "The rubric was not edited."
    named = {change: [name for name in changes if changes[name] == change] for change in _CHANGES}
    return " ".join(_CHANGES[change].format(", ".join(names)) for change, names in named.items() if names)


def _standing(sealed: Sealed, unsure: list[str]) -> str:
    reports = sealed.after.dimensions
    missed = [name for name, report in reports.items() if not (report.passed or report.set_aside)]
    sentences = [wording.thresholds(sealed.after)]
    sentences += [f"Not met on {', '.join(missed)}."] * bool(missed)
    aside = [name for name, report in reports.items() if report.set_aside]
    sentences += [f"Too little data on {', '.join(aside)}."] * bool(aside)
    sentences += [f"On {', '.join(unsure)}, the 95% intervals do not rule out a miss."] * bool(unsure)
    sentences += [f"{name}: {caveat}" for name, report in reports.items() for caveat in wording.caveats(report)]
    return " ".join(sentences)


def _people(sealed: Sealed, standard: str) -> str:
    checked: dict[str, list[str]] = {}
    for name, report in sealed.after.dimensions.items():
        if people := report.people:
            statistic, figure = goals.with_people(people, people.overall)
            checked.setdefault(statistic, []).append(f"{name} {figure} on {plural(people.overall.n, 'sample')}")
    figures = "".join(
        f"Agreement ({statistic}) of the judges' {'mean' if statistic == 'CCC' else 'consensus'} with {standard}'s: "
        f"{'; '.join(own)}. "
        for statistic, own in checked.items()
    )
    fell = [name for name, gain in sealed.gains_with_people.items() if gain.high is not None and gain.high < 0]
    warning = f"Agreement with {standard} fell on {', '.join(fell)}. "
    return (figures + warning * bool(fell) + wording.accuracy_caveat(sealed.after)).strip()
