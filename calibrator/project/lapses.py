"""What a change to the project would make lapse or set aside, in sentences to read before making it."""

from calibrator.core.ratings import HumanRating
from calibrator.core.records import Version
from calibrator.core.rubric import Dimension
from calibrator.core.words import plural
from calibrator.project.aligning import in_force
from calibrator.project.open_project import OpenProject
from calibrator.project.people import fitting, scale_of
from calibrator.project.rulings import standing


def of_peoples_work(project: OpenProject, after: Version) -> list[str]:
    """`after` would be the next version."""
    current = project.history.version()
    successors = {after.key(dimension.name): dimension for dimension in after.rubric.dimensions}
    lineage = project.history.lineage()
    sentences = []
    for name in lineage.names:
        old = current.rubric.dimension(name) if name in current.rubric.names else None
        new = successors.get(lineage.key(name))
        if old != new:
            sentences += _peoples_work(project, name, old, new)
    return sentences


def under_version(project: OpenProject, after: Version) -> list[str]:
    current, sentences = project.history.version(), of_peoples_work(project, after)
    kept = {after.key(name) for name in in_force(project.panel, after, after.rubric)}
    lost = [name for name in project.alignment(current.rubric) if current.key(name) not in kept]
    run = project.evidence.current_run()
    return sentences + _alignments(lost) + (_run(project) if run and not run.holds_for(current, after) else [])


def under_settings(project: OpenProject, after: OpenProject) -> list[str]:
    """`after` is the project under other settings. Its samples are not read."""
    rubric = project.history.version().rubric
    lost = [name for name in project.alignment(rubric) if name not in after.alignment(rubric)]
    inputs = {"samples", "human_ratings", "human_ratings_layout", "reference"}
    was, now = ([own.evidence.terms, own.settings.model_dump(include=inputs)] for own in (project, after))
    run = project.evidence.current_run()
    is_repeated = run and run.sealed and run.rules_hash != after.evidence.rules_hash
    return _alignments(lost) + (_run(project) if was != now or is_repeated else [])


def under_new_ratings(project: OpenProject) -> list[str]:
    run = project.evidence.current_run()
    if run and not run.sealed and (waiting := _waiting(project, run.id)):
        return [f"The verdict on {plural(waiting, 'waiting edit')} is worked out again, and may change."]
    return _run(project)


def ratings_set_aside(project: OpenProject, dimension: Dimension) -> str:
    """A sentence on those that the dimension leaves out as it is now, if there are any."""
    if not (ratings := project.people.set_aside(dimension)):
        return ""
    other = next((rating.scale for rating in ratings if rating.scale != scale_of(dimension)), None)
    why = f"under other levels ({other})" if other else "with answers that it no longer offers"
    column = (
        " If those in the file are on today's scale, give it a column 'version' with today's version number."
        if other and any(rating.row for rating in ratings)
        else ""
    )
    return (
        f"{plural(len(ratings), 'rating')} of {dimension.name} by people {'is' if len(ratings) == 1 else 'are'} set "
        f"aside, as given {why}. Go back to that version to have them count.{column}"
    )


def _peoples_work(project: OpenProject, name: str, old: Dimension | None, new: Dimension | None) -> list[str]:
    """`old` and `new` are the dimension now and afterwards."""
    forms = [*project.history.lineage().forms(name), *([new] if new else [])]
    # A reference rates each version afresh, and people's ratings are not in use.
    ratings = [] if project.reference else project.people.given_on(name)
    labels = [
        HumanRating(label.sample_id, label.rater, name, label.answer, scale=label.scale)
        for label in project.store.labels.all()
        if label.dimension == name
    ]

    def counting(dimension: Dimension | None) -> set[tuple[str, object]]:
        if dimension is None:
            return set()
        return {
            *(("rating", rating[:2]) for rating in fitting(dimension, ratings, forms)),
            *(("result label", label[:2]) for label in fitting(dimension, labels, forms)),
            *(("ruling", ruling.id) for ruling in standing(project, dimension.model_copy(update={"name": name}))),
        }

    before, after = counting(old), counting(new)
    sentences = []
    if old and (lost := before - after):
        cause = (
            "it is removed"
            if new is None
            else "it no longer offers their answers"
            if scale_of(old) == scale_of(new)
            else f"its scale becomes “{scale_of(new)}” in place of “{scale_of(old)}”"
        )
        sentences.append(
            f"People's work on {name} is set aside, as {cause}: {_counted(lost)}. Nothing is deleted, and it counts "
            f"again if you go back to version {project.history.latest_number()}."
        )
    if new and (back := after - before):
        sentences.append(f"People's work on {new.name} counts again: {_counted(back)}.")
    if new and new.name != name and (stay := before & after):
        sentences.append(f"People's work on {name} follows it to its new name, {new.name}: {_counted(stay)}.")
    return sentences


def _counted(work: set[tuple[str, object]]) -> str:
    kinds = [kind for kind, _ in work]
    return ", ".join(plural(kinds.count(kind), kind) for kind in sorted(set(kinds)))


def _alignments(names: list[str]) -> list[str]:
    return [f"The alignment of {', '.join(names)} lapses, until a run fits another."] if names else []


def _waiting(project: OpenProject, run: int) -> int:
    return sum(proposal.status == "waiting" for proposal in project.history.proposals(run))


def _run(project: OpenProject) -> list[str]:
    run = project.evidence.current_run()
    if run and run.sealed:
        return ["The last run's result lapses, until you run again. Stored replies that still apply are reused."]
    waiting = _waiting(project, run.id) if run else 0
    return [f"{plural(waiting, 'edit')} waiting for review will be set aside."] if waiting else []
