"""The benchmark's parts, each as Markdown tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from importlib.util import find_spec
from statistics import fmean

from scipy.stats import ttest_rel

from benchmarks.loop import few_labels, rivals
from benchmarks.loop.ours import Course, Outcome, Race, run_loop, run_race
from benchmarks.loop.world import FAULTS, FLATTENING, IDLE, Truth, World
from calibrator.core.settings import Stop

MENDABLE = [fault for fault in FAULTS if fault not in ("noise", "none")]
REACHED_WITHIN = 0.01
"""Of CCC."""
HARMFUL = -0.01
WORDS_ONLY = {"candidates": 8, "max_anchors": 0, "align": False}
"""Five rewordings a round, with no anchors from samples and no alignment."""
AT_THE_TRUTH = {"min_correlation": 0.84, "max_mad": 0.35}
"""Thresholds that sound judges miss only by bad luck, which flatters whatever edit is tried next."""

Row = Sequence[object]


def table(title: str, head: Row, rows: Iterable[Row]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows)]
    return "\n".join([f"### {title}", "", *lines, ""])


def share(flags: Iterable[bool]) -> str:
    listed = list(flags)
    return f"{fmean(listed):.1%}" if listed else "-"


def counted(flags: Iterable[bool]) -> str:
    listed = list(flags)
    return f"{share(listed)} of {len(listed)}" if listed else "-"


def thousands(tokens: Iterable[float]) -> str:
    return f"{fmean(tokens) / 1000:.0f}k"


@cache
def _default_run(fault: str, seed: int) -> Outcome:
    return run_loop(World(fault, seed))


def runs(seeds: range) -> Iterator[str]:
    outcomes = {fault: [_default_run(fault, seed) for seed in seeds] for fault in FAULTS}
    head = ["Fault", "True r, MAD", "Named", "Innocent blamed", "Called noisy", "Real fix adopted", "True CCC"]
    yield table(f"Whole runs, {len(seeds)} seeds a fault", head, (_fault_row(*item) for item in outcomes.items()))

    converged = [o.course.final for own in outcomes.values() for o in own if o.course.converged]
    yield f"Of {len(converged)} runs that converged, {sum(t.collapsed for t in converged)} were truly collapsed.\n"
    everything = [outcome for own in outcomes.values() for outcome in own]
    yield f"A harmful edit was kept in {counted(o.course.worst_step < HARMFUL for o in everything)} runs.\n"
    yield f"'Improved' was false in {counted(o.claims_improvement and o.course.gain <= 0 for o in everything)} runs.\n"

    covered: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for fault, own in outcomes.items():
        for name, held in (interval for outcome in own for interval in outcome.covered):
            covered[name][fault].append(held)
    rows = (_coverage_row(name, by_fault) for name, by_fault in sorted(covered.items()))
    yield table("Intervals that hold the truth", ["Interval", "All faults", "Worst fault"], rows)


def _fault_row(fault: str, outcomes: Sequence[Outcome]) -> Row:
    starts = [outcome.course.steps[0].truth for outcome in outcomes]
    return [
        fault,
        f"{fmean(t.pearson for t in starts):.2f}, {fmean(t.mad for t in starts):.2f}",
        share(o.named for o in outcomes if FAULTS[fault]),
        share(o.blamed_innocent for o in outcomes),
        share("noisy" in o.findings for o in outcomes),
        counted(o.fix_adopted for o in outcomes if o.fix_offered),
        f"{fmean(t.ccc for t in starts):.2f} → {fmean(o.course.final.ccc for o in outcomes):.2f}",
    ]


def _coverage_row(name: str, by_fault: dict[str, list[bool]]) -> Row:
    worst = min(by_fault, key=lambda fault: fmean(by_fault[fault]))
    everything = (held for own in by_fault.values() for held in own)
    return [name, counted(everything), f"{counted(by_fault[worst])} ({worst})"]


def controls(seeds: range) -> Iterator[str]:
    idle = [run_loop(World("ambiguous", seed), [IDLE], edits=WORDS_ONLY) for seed in seeds]
    unlucky = [run_loop(World("none", seed), [IDLE], edits=WORDS_ONLY, stop=AT_THE_TRUTH) for seed in seeds]
    useless = [IDLE, FLATTENING]
    worlds = [World("collapse", seed) for seed in seeds]
    collapsed = [run_loop(world, useless, edits=WORDS_ONLY, stop={"rule": "either"}) for world in worlds]
    rows = [
        ["Only idle edits: the report claims an improvement", share(o.claims_improvement for o in idle)],
        ["Only idle edits: one is adopted", share(len(o.course.steps) > 1 for o in idle)],
        ["Only idle edits: rounds that keep one", counted(kept for o in idle for kept in o.kept)],
        ["The same, with no fault and thresholds at the truth", counted(kept for o in unlucky for kept in o.kept)],
        ["Collapsed, no remedy, `rule: either`: converged", share(bool(o.course.converged) for o in collapsed)],
        ["The same, keeping every edit", share(bool(rivals.run_literal(w, useless).converged) for w in worlds)],
    ]
    yield table(f"Nothing to gain, {len(seeds)} seeds", ["Case", "Share"], rows)


def races(seeds: range) -> Iterator[str]:
    by_fault = {fault: [race for seed in seeds if (race := run_race(World(fault, seed)))] for fault in MENDABLE}
    by_fault["all"] = [race for own in by_fault.values() for race in own]
    head = ["Fault", "Fix's worth", "Adopted, racing", "Adopted, no racing", "Trial tokens, racing / none"]
    rows = (_race_row(fault, own) for fault, own in by_fault.items() if own)
    yield table(f"One round of six candidates, {len(seeds)} seeds a fault", head, rows)


def _race_row(fault: str, own: Sequence[Race]) -> Row:
    return [
        fault,
        f"{fmean(race.worth for race in own):.2f}",
        share(race.adopted for race in own),
        share(race.adopted_without_racing for race in own),
        f"{sum(race.tokens for race in own) / sum(race.tokens_without_racing for race in own):.1%}",
    ]


def labels(seeds: range) -> Iterator[str]:
    verdicts = {caught: [few_labels.verdict(seed, caught) for seed in seeds] for caught in (0.93, few_labels.CAUGHT)}
    rows = [
        [f"{caught:.0%}", *(share(verdict == word for verdict in own) for word in ("better", "promising"))]
        for caught, own in verdicts.items()
    ]
    title = f"Pass/fail with {few_labels.LABELS} labels and {few_labels.CAUGHT:.0%} of failures caught"
    yield table(f"{title}, {len(seeds)} seeds", ["Caught after the edit", "Better", "Promising"], rows)


def comparison(seeds: range) -> Iterator[str]:
    methods: dict[str, Callable[[World], Course]] = {
        "Calibrator": lambda world: _default_run(world.fault, world.seed).course,
        "Keep every edit": rivals.run_literal,
    }
    if find_spec("gepa"):
        methods["gepa, gap metric"] = partial(rivals.run_gepa, metric=rivals.closeness)
        methods["gepa, CCC metric"] = partial(rivals.run_gepa, metric=rivals.concordance)
    else:
        yield "gepa is not installed, so it is left out. Install the `bench` extra.\n"
    worlds = [World(fault, seed) for fault in MENDABLE for seed in seeds]
    courses = {name: [method(world) for world in worlds] for name, method in methods.items()}
    head = ["Method", "True CCC", "Unaligned", "Worse", "Collapsed", "Converged", "Falsely", "Tokens", "To final"]
    title = f"Other methods, {len(seeds)} seeds for each of {len(MENDABLE)} faults"
    yield table(title, head, (_method_row(*item) for item in courses.items()))

    head = ["Rival", "We reach its final CCC", "Our tokens there / its total", "/ its tokens to final", "Within half"]
    rows = [_reach_row(name, courses["Calibrator"], own) for name, own in courses.items() if name.startswith("gepa")]
    if rows:
        yield table("Reaching gepa's agreement", head, rows)

    rows = [_lead_row(name, courses["Calibrator"], own) for name, own in courses.items() if name != "Calibrator"]
    yield table("Our lead in final CCC", ["Over", "Mean", "95% interval"], rows)


def _lead_row(name: str, ours: Sequence[Course], theirs: Sequence[Course]) -> Row:
    low, high = ttest_rel(*([course.final.ccc for course in side] for side in (ours, theirs))).confidence_interval()
    return [name, f"{(low + high) / 2:.3f}", f"{low:.3f} to {high:.3f}"]


def _meets_thresholds(truth: Truth) -> bool:
    stop = Stop()
    return truth.pearson >= stop.min_correlation and truth.mad <= stop.mad_limit(4) and not truth.collapsed


def _tokens_to_final(course: Course) -> int:
    return course.tokens_to_reach(course.final.ccc - REACHED_WITHIN) or 0


def _method_row(name: str, courses: Sequence[Course]) -> Row:
    claiming = [course for course in courses if course.converged is not None]
    return [
        name,
        f"{fmean(course.final.ccc for course in courses):.3f}",
        f"{fmean((course.steps[-1].own or course.final).ccc for course in courses):.3f}",
        share(course.gain < -REACHED_WITHIN for course in courses),
        share(course.final.collapsed for course in courses),
        share(bool(course.converged) for course in claiming),
        share(bool(course.converged) and not _meets_thresholds(course.final) for course in claiming),
        thousands(course.tokens for course in courses),
        thousands(map(_tokens_to_final, courses)),
    ]


def _reach_row(name: str, ours: Sequence[Course], theirs: Sequence[Course]) -> Row:
    """Only where the rival improved the rubric: elsewhere its agreement is reached for nothing."""
    pairs = [
        (own.tokens_to_reach(rival.final.ccc - REACHED_WITHIN), rival)
        for own, rival in zip(ours, theirs, strict=True)
        if rival.gain > REACHED_WITHIN
    ]
    reached = [(tokens, rival) for tokens, rival in pairs if tokens is not None]
    spent = sum(tokens for tokens, _ in reached)
    totals = sum(rival.tokens for _, rival in reached), sum(_tokens_to_final(rival) for _, rival in reached)
    return [
        name,
        counted(tokens is not None for tokens, _ in pairs),
        *(f"{spent / total:.0%}" if total else "-" for total in totals),
        share(tokens is not None and tokens <= rival.tokens / 2 for tokens, rival in pairs),
    ]
